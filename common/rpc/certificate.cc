#include "common/rpc/certificate.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

namespace reprise {

absl::StatusOr<std::string> SelfSigned() {
  constexpr int kValidDays = 100 * 365;
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(X509_new(),
                                                                X509_free);
  X509* made = certificate.get();
  X509_NAME* name = X509_get_subject_name(made);
  const std::unique_ptr<BIO, decltype(&BIO_free)> out(BIO_new(BIO_s_mem()),
                                                      BIO_free);
  if (!key || X509_set_version(made, 2) == 0 ||
      ASN1_INTEGER_set(X509_get_serialNumber(made), 1) == 0 ||
      X509_time_adj_ex(X509_getm_notBefore(made), -1, 0, nullptr) == nullptr ||
      X509_time_adj_ex(X509_getm_notAfter(made), kValidDays, 0, nullptr) ==
          nullptr ||
      X509_NAME_add_entry_by_txt(
          name, "CN", MBSTRING_ASC,
          reinterpret_cast<const unsigned char*>("reprise"), -1, -1, 0) == 0 ||
      X509_set_issuer_name(made, name) == 0 ||
      X509_set_pubkey(made, key.get()) == 0 ||
      X509_sign(made, key.get(), EVP_sha256()) == 0 ||
      PEM_write_bio_X509(out.get(), made) == 0 ||
      PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0,
                               nullptr, nullptr) == 0) {
    return absl::InternalError("OpenSSL cannot make a certificate");
  }
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(out.get(), &text);
  return std::string(text, size);
}

}  // namespace reprise
