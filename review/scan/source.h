#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "review/scan/language.h"

namespace reprise::scan {

// A line that is not blank, with the lines that continue it. A brace that
// opens a block ends a statement.
struct Statement {
  // Offsets in the source, from the start of a line to the end of one.
  size_t begin = 0;
  size_t end = 0;
  uint32_t line = 0;
};

// One version of a file.
class Source {
 public:
  // `text` must outlive it.
  Source(const Language& language, absl::string_view text);

  absl::string_view text() const { return text_; }
  // See Mask.
  absl::string_view code() const { return code_; }
  absl::string_view Code(const Statement& statement) const {
    return code().substr(statement.begin, statement.end - statement.begin);
  }
  const std::vector<Statement>& statements() const { return statements_; }

  // A part of the code, with its strings, in a form that is the same whatever
  // its layout, comments, kind of quotes and trailing commas.
  std::string Normal(size_t begin, size_t end) const;

  // A line for each statement. Two versions are compared by this, so that a
  // reformatted statement is unchanged and one that is commented out is gone.
  std::string Outline() const;

  // The start of the code that is indented under a statement.
  absl::string_view Body(size_t statement) const;

  // The code of what a statement applies to: the declaration after an
  // annotation, or else the head of the block around it.
  absl::string_view Owner(size_t statement) const;

  // The statement whose block this one closes, or itself.
  size_t Opener(size_t statement) const;

 private:
  void AppendNormal(size_t begin, size_t end, std::string& out) const;
  // Npos for a comment.
  size_t IndentOf(size_t statement) const;

  absl::string_view text_;
  std::string code_;
  std::vector<Statement> statements_;
};

}  // namespace reprise::scan
