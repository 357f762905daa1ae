#include "common/base/digest.h"

#include <openssl/evp.h>
#include <unistd.h>

#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace reprise {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr);
}

void Sha256::Add(absl::string_view data) {
  EVP_DigestUpdate(context_.get(), data.data(), data.size());
}

std::string Sha256::Finish() {
  std::string digest(32, '\0');
  EVP_DigestFinal_ex(context_.get(),
                     reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  EVP_DigestInit_ex(context_.get(), nullptr, nullptr);
  return digest;
}

std::string Sha256Of(absl::string_view data) {
  Sha256 hash;
  hash.Add(data);
  return hash.Finish();
}

uint64_t DigestPrefix(absl::string_view digest) {
  uint64_t prefix = 0;
  for (const unsigned char byte : digest.substr(0, 8)) {
    prefix = prefix << 8 | byte;
  }
  return prefix;
}

std::string KeyOf(std::initializer_list<absl::string_view> parts) {
  Sha256 hash;
  for (const absl::string_view part : parts) {
    hash.Add(absl::StrCat(part.size(), ":"));
    hash.Add(part);
  }
  return absl::BytesToHexString(hash.Finish().substr(0, 12));
}

std::string RandomBytes(size_t size) {
  std::string bytes(size, '\0');
  if (getentropy(bytes.data(), size) != 0) std::abort();
  return bytes;
}

}  // namespace reprise
