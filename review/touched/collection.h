#pragma once

#include <map>
#include <string>
#include <vector>

#include "review/touched/tree.h"

namespace reprise::touched {

// Which files pytest collects by itself, as far as its settings tell.
class Collection {
 public:
  // `arguments` are the user's words for pytest's command line.
  Collection(const Tree& tree, const std::vector<std::string>& arguments);

  // Of a Python file, which need not be in the tree.
  bool Collects(const std::string& path, bool has_doctests) const;
  // Whether the tests in it are found by the usual names alone.
  bool HasUsualNames(const std::string& path) const;

  // The folders that `pythonpath` names.
  std::vector<std::string> Roots() const;
  // The modules that `-p` names, by the file that says so.
  std::map<std::string, std::vector<std::string>> Plugins() const;

 private:
  using Words = std::vector<std::string>;
  struct Options {
    std::string file;
    std::map<std::string, Words> values;

    Words Get(const std::string& key, const Words& usual = {}) const {
      return values.contains(key) ? values.at(key) : usual;
    }
  };
  // The nearest above `path`, and their folder.
  const std::pair<const std::string, Options>& Nearest(
      absl::string_view path) const;

  std::map<std::string, Options> options_;
  // Patterns from the root, by the folder whose conftest or options name them.
  std::map<std::string, Words> ignored_;
};

// Whether `pattern` matches `path` or a folder above it. A star may stand for
// slashes too.
bool Covers(const std::string& pattern, absl::string_view path);

}  // namespace reprise::touched
