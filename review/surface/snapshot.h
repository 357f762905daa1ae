#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/budget.pb.h"
#include "review/surface/modules.h"

// A snapshot has a line for each public name: "pkg/parse.py::Row.cells".

namespace reprise {

// With `only_present`, without the names that lead nowhere. A syntax error in
// one of `files` is an error.
absl::StatusOr<pb::SurfaceReport> ListSurface(
    Modules& modules, const std::vector<std::string>& files, bool only_present);

// Without `with_files`, the names alone.
std::string SnapshotText(const pb::SurfaceReport& surface, bool with_files);

// A name that stands alone is one of `only_file`, which may be empty. `title`
// names the snapshot in errors.
absl::StatusOr<std::vector<pb::PublicName>> ParseSnapshot(
    const std::string& title, absl::string_view text,
    const std::string& only_file);

// What the modules of `files`, and those of the snapshot, have lost and gained.
absl::StatusOr<pb::SurfaceReport> CompareSurface(
    Modules& modules, std::vector<std::string> files,
    const std::vector<pb::PublicName>& snapshot);

pb::PublicName MakePublicName(const std::string& file, const std::string& name,
                              const std::string& why = "");

}  // namespace reprise
