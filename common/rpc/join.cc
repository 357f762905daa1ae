#include "common/rpc/join.h"

#include <openssl/pem.h>
#include <openssl/x509.h>
#include <re2/re2.h>

#include <memory>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/base/digest.h"
#include "common/base/status.h"

namespace reprise {

bool IsAddress(absl::string_view address) {
  int port = 0;
  return RE2::FullMatch(std::string(address),
                        R"((?:[\w.-]+|\[[\w:.%]+\]):(\d{1,5}))", &port) &&
         port <= 65535;
}

absl::StatusOr<Join> Join::Parse(absl::string_view text) {
  Join join;
  if (RE2::FullMatch(
          std::string(text),
          R"(\s*["']?reprise://([\w-]{32})@([^/]+)/([\w-]{43})["']?\s*)",
          &join.secret, &join.address, &join.pin) &&
      IsAddress(join.address)) {
    return join;
  }
  return Problem(
      "cannot read the join string",
      "it is cut short, or not of the form reprise://SECRET@HOST:PORT/PIN",
      "copy the whole line that `reprise token create` printed");
}

std::string Join::ToString() const {
  return absl::StrCat("reprise://", secret, "@", address, "/", pin);
}

absl::StatusOr<std::string> PinOf(absl::string_view certificate) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(certificate.data(), static_cast<int>(certificate.size())),
      BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> parsed(
      PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr), X509_free);
  unsigned char* key = nullptr;
  const int size =
      parsed ? i2d_X509_PUBKEY(X509_get_X509_PUBKEY(parsed.get()), &key) : 0;
  if (size <= 0)
    return absl::InvalidArgumentError("it is not a PEM certificate");
  const std::string digest =
      Sha256Of({reinterpret_cast<const char*>(key), static_cast<size_t>(size)});
  OPENSSL_free(key);
  return absl::WebSafeBase64Escape(digest);
}

}  // namespace reprise
