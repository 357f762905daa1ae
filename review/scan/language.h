#pragma once

#include <span>

#include "absl/strings/string_view.h"

namespace reprise::scan {

// What the scan must know of a language to tell its code from the rest.
struct Language {
  enum Feature : unsigned {
    kHashComments = 1 << 0,
    kSlashComments = 1 << 1,
    kNestedComments = 1 << 2,
    kStrings = 1 << 3,
    kTripleQuotes = 1 << 4,
    // 'x' is one character, and any other apostrophe opens nothing.
    kCharacters = 1 << 5,
    kBackticks = 1 << 6,
    // `${code}` within backticks, and /regular expressions/.
    kTemplates = 1 << 7,
    // Strings that span lines, and r#"raw ones"#.
    kRustStrings = 1 << 8,
    kCppRawStrings = 1 << 9,
    // Settings and shell: a line is a statement, and quoted text counts.
    kSettings = 1 << 10,
    // Nothing in it is code.
    kProse = 1 << 11,
  };

  absl::string_view name;
  unsigned features;
  // Each between spaces.
  absl::string_view extensions;

  bool Has(Feature feature) const { return (features & feature) != 0; }
};

std::span<const Language> Languages();

// Null for data, and for whatever else the built-in rules do not read.
const Language* LanguageOf(absl::string_view path);

// The same, for a file that is read in any case. A script's first line may
// name its language; otherwise it is "text".
const Language& LanguageOf(absl::string_view path, absl::string_view content);

// Whether it is a test, supports tests, or configures how they are run.
bool IsTestPath(absl::string_view path);

// Where the tests that a source file holds beside its product code begin, or
// npos. `code` is without comments.
size_t StartOfInlineTests(const Language& language, absl::string_view code);

}  // namespace reprise::scan
