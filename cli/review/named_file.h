#pragma once

#include <string>

#include "cli/source/git.h"
#include "common/config/settings.h"

namespace reprise {

inline constexpr Setting kTraceFile = {"trace", Setting::kValue, "FILE",
                                       "The trace [traces/calls.jsonl]", true};
inline constexpr Setting kBaselineFile = {
    "baseline", Setting::kValue, "FILE",
    "The determinism baseline [determinism_baseline.json]", true};

// The user's codecs, beside the trace.
inline constexpr const char* kCodecsFile = "trace_codecs.py";

// The file that a setting names: relative to the root, if it is within that. A
// flag's starts from the current directory; `usual`, and that of reprise.toml,
// from the root.
inline std::string NamedFile(const UserRepository& repository,
                             const Settings& settings, const std::string& name,
                             const std::string& usual) {
  const bool typed = settings.Has(name) && !settings.IsFromFile(name);
  const Path file = (repository.root() / (typed ? repository.prefix() : "") /
                     settings.Text(name, usual))
                        .lexically_normal();
  const Path relative = file.lexically_relative(repository.root());
  return *relative.begin() == ".." ? file : relative;
}

inline std::string TraceFile(const UserRepository& repository,
                             const Settings& settings) {
  return NamedFile(repository, settings, "trace", "traces/calls.jsonl");
}

inline std::string BaselineFile(const UserRepository& repository,
                                const Settings& settings) {
  return NamedFile(repository, settings, "baseline",
                   "determinism_baseline.json");
}

}  // namespace reprise
