#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"

namespace reprise {

// A coordinator's certificate and key, in PEM.
struct Identity {
  std::string certificate;
  std::string key;
  // Where they were read from.
  Path certificate_file;
  Path key_file;
};

// The identity kept in a data folder. The first use makes a self-signed one.
absl::StatusOr<Identity> LoadIdentity(const Path& data);

// Reads an owner's own certificate and key, and checks that they belong
// together.
absl::StatusOr<Identity> ReadIdentity(const Path& certificate, const Path& key);

// The address and pin that join strings hold, as the last start recorded them.
struct Contact {
  std::string address;
  std::string pin;
};
absl::Status SaveContact(const Path& data, const Contact& contact);
absl::StatusOr<Contact> LoadContact(const Path& data);

// Copies the identity and the contact into another data folder.
absl::Status CopyIdentity(const Path& data, const Path& to);

}  // namespace reprise
