#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>

#include "absl/strings/string_view.h"

struct evp_md_ctx_st;

namespace reprise {

class Sha256 {
 public:
  Sha256();
  void Add(absl::string_view data);
  // The 32 bytes of the digest. Hashing then starts afresh.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string Sha256Of(absl::string_view data);

// The first 8 bytes of a digest, most significant first.
uint64_t DigestPrefix(absl::string_view digest);

// A name for a cache entry: 24 hex digits that depend on each part.
std::string KeyOf(std::initializer_list<absl::string_view> parts);

// Fit for secrets.
std::string RandomBytes(size_t size);

}  // namespace reprise
