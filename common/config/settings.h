#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/config/toml.h"

namespace reprise {

// Something that a user can set. "rule-out" is the flag --rule-out, and where
// `lasting`, also REPRISE_RULE_OUT and the key rule_out of reprise.toml.
struct Setting {
  // kTables is a list of tables, such as [[suites]], and only for the file.
  enum Shape { kSwitch, kValue, kList, kTables };
  const char* name;
  Shape shape;
  const char* value_name;
  const char* help;
  bool lasting = false;
};

// Values by name, as text, each with where it came from. The first source to
// give a setting wins.
class Settings {
 public:
  // `origin` is for messages: "--runs", "runs in reprise.toml, line 3".
  void Offer(const std::string& name, std::vector<std::string> values,
             std::string origin);
  void OfferEnvironment(std::span<const Setting> known);
  // A file that is not there gives nothing. An unknown key is an error.
  absl::Status OfferFile(const Path& file, std::span<const Setting> known);

  bool Has(const std::string& name) const { return values_.contains(name); }
  bool IsFromFile(const std::string& name) const;
  std::string Text(const std::string& name,
                   const std::string& fallback = "") const;
  std::vector<std::string> List(const std::string& name) const;

  // Of a kTables setting. Their keys are for the caller to check.
  std::vector<Toml> Tables(const std::string& name) const;

  // A bad value gives an error that names it and its origin.
  absl::StatusOr<bool> Switch(const std::string& name) const;
  absl::StatusOr<int64_t> Integer(const std::string& name, int64_t fallback,
                                  int64_t least, int64_t most) const;
  absl::StatusOr<double> Seconds(const std::string& name, double fallback,
                                 double most) const;
  // As a share of 1, below `limit`.
  absl::StatusOr<double> Percent(const std::string& name, double fallback,
                                 double limit) const;
  absl::StatusOr<uint64_t> Bytes(const std::string& name,
                                 uint64_t fallback) const;
  // The first choice is the default.
  absl::StatusOr<std::string> Choice(
      const std::string& name, const std::vector<std::string>& choices) const;

  absl::Status Refuse(const std::string& name, absl::string_view cause) const;

 private:
  struct Value {
    std::vector<std::string> values;
    std::string origin;
    bool from_file = false;
  };
  std::map<std::string, Value> values_;
  std::map<std::string, std::vector<Toml>> tables_;
};

}  // namespace reprise
