#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace reprise::touched {

// What one file's text says of other files. Any of it may match nothing.
struct References {
  // Dotted paths; relative ones begin with a dot.
  std::vector<std::string> imports;
  // Texts that are surely meant as modules, and those that only look like one.
  std::vector<std::string> modules;
  std::vector<std::string> dotted;
  // Packages, of which it imports modules whose names it computes.
  std::vector<std::string> packages;
  std::vector<std::string> files;
  // Names of folders that it may read, and may put on sys.path.
  std::vector<std::string> folders;
  std::vector<std::string> roots;
  // Functions named like tests.
  size_t tests = 0;
  bool doctests = false;
};

References PythonReferences(absl::string_view source);

// Of a shell script or a makefile.
References ScriptReferences(absl::string_view source);

}  // namespace reprise::touched
