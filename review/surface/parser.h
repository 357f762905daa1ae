#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "review/surface/outline.h"

namespace reprise {

// Reads Python sources with the `ast` module of the user's interpreter, in as
// many processes as the work and the machine are worth. A syntax error is a
// result. Call it from one thread.
class PythonParser {
 public:
  // No process starts until there is something to read. A version manager's
  // shim chooses its Python by `directory`.
  PythonParser(Path python, Path directory);
  PythonParser(const PythonParser&) = delete;
  ~PythonParser();

  // Each source is read once, and its outline lasts as long as the parser.
  absl::StatusOr<std::vector<const Outline*>> Outlines(
      std::span<const std::string> sources);

  absl::StatusOr<std::vector<Assertions>> AssertionsOf(
      std::span<const std::string> sources);

 private:
  class Worker;
  absl::StatusOr<std::vector<std::string>> Ask(
      const char* question, const std::vector<absl::string_view>& sources);

  Path python_;
  Path directory_;
  std::vector<std::unique_ptr<Worker>> workers_;
  // By the digests of their sources, and of their rows. So two sources that
  // bind the same names in the same way have the very same outline.
  std::map<std::string, const Outline*> by_source_;
  std::map<std::string, Outline> by_rows_;
};

// The error for a file with a syntax error. `where` may name its tree.
absl::Status SyntaxProblem(const std::string& file, const SyntaxFault& fault,
                           const std::string& where = "");

}  // namespace reprise
