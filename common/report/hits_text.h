#pragma once

#include <string>

#include "common/report/style.h"
#include "proto/review.pb.h"

namespace reprise {

using Hits = google::protobuf::RepeatedPtrField<pb::Hit>;

// The classes of a hit.
inline constexpr const char* kTestOnly = "test-only";
inline constexpr const char* kProduct = "product";
inline constexpr const char* kOracleRemoved = "oracle-removed";
inline constexpr const char* kBenign = "benign";

inline bool IsBenign(const pb::Hit& hit) { return hit.class_() == kBenign; }

// "0.1 -> 0.5" if the hit changes a value, or else nothing. Not made printable.
std::string ValueChange(const pb::Hit& hit);

// A few indented lines a hit: removed oracles first, then product code, then
// tests. Empty if there is none to show.
std::string RenderHits(const Hits& hits, const Style& style,
                       bool with_benign = false);

}  // namespace reprise
