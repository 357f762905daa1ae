#include "coordinator/identity.h"

#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/rpc/certificate.h"

namespace reprise {
namespace {

constexpr const char* kIdentityFile = "identity.pem";
constexpr const char* kContactFile = "contact";

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Buffer = std::unique_ptr<BIO, decltype(&BIO_free)>;

Buffer Over(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())),
          BIO_free};
}

}  // namespace

absl::StatusOr<Identity> LoadIdentity(const Path& data) {
  const Path file = data / kIdentityFile;
  if (!Exists(file)) {
    ASSIGN_OR_RETURN(const std::string pem, SelfSigned());
    RETURN_IF_ERROR(ReplaceFile(file, pem));
    fsync(Fd(open(file.c_str(), O_RDONLY | O_CLOEXEC))
              .get());  // Every join string needs it.
  }
  return ReadIdentity(file, file);
}

absl::StatusOr<Identity> ReadIdentity(const Path& certificate,
                                      const Path& key) {
  Identity identity{.certificate_file = certificate, .key_file = key};
  ASSIGN_OR_RETURN(identity.certificate, ReadUserFile(certificate));
  ASSIGN_OR_RETURN(identity.key, ReadUserFile(key));
  char no_password[] = "";
  const Certificate parsed(PEM_read_bio_X509(Over(identity.certificate).get(),
                                             nullptr, nullptr, nullptr),
                           X509_free);
  const Key secret(PEM_read_bio_PrivateKey(Over(identity.key).get(), nullptr,
                                           nullptr, no_password),
                   EVP_PKEY_free);
  if (parsed && secret &&
      X509_check_private_key(parsed.get(), secret.get()) == 1)
    return identity;
  return Problem(
      "cannot use the certificate " + certificate.string(),
      !parsed ? "it is not a certificate in PEM"
      : !secret
          ? key.string() + " is not a private key in PEM without a password"
          : key.string() + " is the key of another certificate",
      "name a matching pair with --certificate and --key");
}

absl::Status SaveContact(const Path& data, const Contact& contact) {
  const std::string text = absl::StrCat(contact.address, " ", contact.pin);
  // So that a coordinator can start again on a full disk.
  if (ReadFile(data / kContactFile).value_or("") == text)
    return absl::OkStatus();
  return ReplaceFile(data / kContactFile, text);
}

absl::StatusOr<Contact> LoadContact(const Path& data) {
  const auto text = ReadFile(data / kContactFile);
  if (!text.ok()) {
    return Problem("no coordinator has used " + data.string(),
                   text.status().message(),
                   "start `reprise coordinator --data` with this folder first");
  }
  const std::pair<std::string, std::string> words = absl::StrSplit(*text, ' ');
  return Contact{words.first, words.second};
}

absl::Status CopyIdentity(const Path& data, const Path& to) {
  for (const char* name : {kIdentityFile, kContactFile}) {
    if (!Exists(data / name)) continue;
    ASSIGN_OR_RETURN(const std::string content, ReadFile(data / name));
    RETURN_IF_ERROR(ReplaceFile(to / name, content));
  }
  return absl::OkStatus();
}

}  // namespace reprise
