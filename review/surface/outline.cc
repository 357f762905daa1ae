#include "review/surface/outline.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace reprise {
namespace {

int Number(absl::string_view text) {
  int number = 0;
  return absl::SimpleAtoi(text, &number) ? number : 0;
}

SyntaxFault ReadFault(absl::string_view rows) {
  if (!absl::StartsWith(rows, "!\t")) return {};
  const std::vector<std::string> fields =
      absl::StrSplit(rows, absl::MaxSplits('\t', 2));
  return {std::max(1, Number(fields[1])), fields.back()};
}

}  // namespace

Outline ReadOutline(absl::string_view rows) {
  static const std::map<absl::string_view, Binding::Kind> kKinds = {
      {"function", Binding::kFunction}, {"value", Binding::kValue},
      {"class", Binding::kClass},       {"alias", Binding::kAlias},
      {"import", Binding::kImport},     {"from", Binding::kFrom},
      {"lazy", Binding::kLazy}};
  Outline outline{.fault = ReadFault(rows)};
  bool open = false;
  for (const absl::string_view row : absl::StrSplit(rows, '\n')) {
    const std::vector<absl::string_view> fields = absl::StrSplit(row, '\t');
    if (fields.size() != 5) continue;
    const absl::string_view kind = fields[0];
    if (const auto known = kKinds.find(kind); known != kKinds.end()) {
      outline.bindings[std::string(fields[1])].push_back(
          {known->second, static_cast<Binding::Offer>(Number(fields[4])),
           std::string(fields[2]), std::string(fields[3])});
    }
    if (kind == "star") outline.stars.emplace_back(fields[2]);
    if (kind == "forward") outline.forwards.emplace_back(fields[3]);
    if (kind == "all") outline.all.emplace(fields[1]);
    if (kind == "all-of") outline.all_of.emplace_back(fields[3]);
    outline.has_whole_all |= kind == "has-all";
    open |= kind == "open-all";
  }
  outline.has_whole_all &= !open;
  return outline;
}

Assertions ReadAssertions(absl::string_view rows) {
  Assertions assertions{.fault = ReadFault(rows)};
  if (assertions.fault.line > 0) return assertions;
  for (const absl::string_view row : absl::StrSplit(rows, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(row, '\t');
    if (fields.size() == 3)
      assertions.list.push_back({Number(fields[0]), fields[1], fields[2]});
  }
  return assertions;
}

}  // namespace reprise
