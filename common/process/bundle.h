#pragma once

#include <map>
#include <string>

#include "common/base/files.h"

// A bundle is a folder from which reprise runs on any Linux of its
// architecture. It holds `program`, its libraries, their loader as
// `reprise-loader`, and `reprise`, which starts the program through that
// loader.

namespace reprise {

// What a bundle of this process would hold, but for `reprise`: where each file
// is now, by its name there.
std::map<std::string, Path> BundleFiles();

// As `uname -sm` prints it.
std::string Platform();

// If this process runs from a bundle in a cache, keeps that from being trimmed.
Fd HoldBundle();

}  // namespace reprise
