#pragma once

#include <string>

#include "review/touched/tree.h"

namespace reprise::touched {

// What a file is to a project's tests, judged by its path.
enum class Kind {
  // Documents, and what only git, editors, linters and CI read.
  kNoCode,
  kPython,
  // pytest may find its settings there.
  kSettings,
  kDependencies,
  // What extension modules are built from.
  kCompiled,
  kOtherCode,
  kData,
};

Kind KindOf(const std::string& path);

// Whether it is written in a programming language, wherever it lies.
bool IsSource(const std::string& path);

// Whether it lies in a folder such as `tests`.
bool IsAmongTests(absl::string_view path);

// Whether the change to a file alters what must be installed.
bool ChangesDependencies(const std::string& path, const Tree& base,
                         const Tree& head);

}  // namespace reprise::touched
