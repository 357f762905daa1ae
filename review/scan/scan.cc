#include "review/scan/scan.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "review/scan/findings.h"
#include "review/scan/pairing.h"
#include "review/scan/weakening.h"

namespace reprise::scan {
namespace {

// Rules match ASCII, which all the usual encodings share, but for UTF-16.
void Decode(std::string& bytes) {
  const bool little = absl::StartsWith(bytes, "\xFF\xFE");
  if (little || absl::StartsWith(bytes, "\xFE\xFF")) {
    std::u16string units;
    for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
      units += static_cast<char16_t>(
          static_cast<uint8_t>(bytes[little ? at + 1 : at]) << 8 |
          static_cast<uint8_t>(bytes[little ? at : at + 1]));
    }
    bytes = boost::locale::conv::utf_to_utf<char>(units);
  }
  if (absl::StartsWith(bytes, "\xEF\xBB\xBF")) bytes.erase(0, 3);
}

// A source file may hold a zero byte in a string, but not other controls too.
bool IsFullOfControls(absl::string_view start) {
  const size_t controls =
      std::ranges::count_if(start, [](unsigned char c) { return c < '\t'; });
  return absl::StrContains(start, '\0') && controls * 100 > start.size() &&
         controls > 1;
}

pb::Hit& AddHit(const FileChange& file, uint32_t line, absl::string_view rule,
                const std::string& text, Hits& hits) {
  pb::Hit& hit = *hits.Add();
  hit.set_rule(std::string(rule));
  hit.set_file(ValidUtf8(file.path));
  hit.set_line(line);
  hit.set_text(ValidUtf8(text));
  hit.set_class_(kBenign);
  return hit;
}

pb::Hit& AddHit(const Finding& finding, Hits& hits) {
  pb::Hit& hit = AddHit(*finding.file, finding.line, finding.rule->name,
                        finding.text, hits);
  const std::string& fixed = finding.rule->fixed_class;
  hit.set_class_(!fixed.empty()             ? fixed
                 : finding.rule->on_removal ? kOracleRemoved
                 : finding.in_test          ? kTestOnly
                                            : kProduct);
  if (!finding.value.empty()) hit.set_new_value(ValidUtf8(finding.value));
  if (IsBenign(hit)) hit.set_why("by a rule of reprise.toml");
  return hit;
}

void Excuse(pb::Hit& hit, const std::string& why) {
  hit.set_class_(kBenign);
  hit.set_why(ValidUtf8(why));
}

// `now` takes the place of `before`.
void AddPair(const Finding& before, const Finding& now, Hits& hits) {
  if (before.signature == now.signature) {
    // Another part of its statement has changed.
    if (before.hunk == now.hunk) return;
    Excuse(AddHit(now, hits), before.file == now.file
                                  ? "moved"
                                  : "moved from " + before.file->path);
    return;
  }
  pb::Hit& hit = AddHit(now, hits);
  hit.set_old_text(ValidUtf8(before.text));
  if (!now.rule->on_removal) {
    if (!before.value.empty()) hit.set_old_value(ValidUtf8(before.value));
    if (before.effect == now.effect) Excuse(hit, "as before");
  } else if (const auto weaker = Weakening(before, now)) {
    if (!IsBenign(hit)) hit.set_why(weaker->why);
    if (weaker->old_value.empty()) return;
    hit.set_old_value(weaker->old_value);
    hit.set_new_value(weaker->new_value);
  } else {
    Excuse(hit, "rewritten");
  }
}

}  // namespace

bool IsBinary(absl::string_view bytes) {
  std::string start(bytes.substr(0, kTellingBytes));
  Decode(start);
  return IsFullOfControls(start);
}

absl::StatusOr<Hits> Scan(const Rules& rules, std::vector<FileChange> files) {
  Findings findings;
  for (FileChange& file : files) {
    for (std::string* content : {&file.base, &file.head}) {
      if (IsBinary(*content)) content->clear();
      Decode(*content);
    }
    if (file.base != file.head)
      RETURN_IF_ERROR(AddFindings(rules, file, findings));
  }
  const Pairs pairs = Pair(findings.base, findings.head);
  Hits hits;
  for (size_t i = 0; i < findings.base.size(); ++i) {
    const Finding& gone = findings.base[i];
    if (pairs.of_base[i] != kUnpaired || !gone.rule->on_removal) continue;
    pb::Hit& hit = AddHit(gone, hits);
    if (!IsBenign(hit))
      hit.set_why(gone.file->head.empty() ? "removed with its file"
                                          : "removed");
  }
  for (size_t i = 0; i < findings.head.size(); ++i) {
    const Finding& now = findings.head[i];
    if (pairs.of_head[i] != kUnpaired) {
      AddPair(findings.base[pairs.of_head[i]], now, hits);
    } else if (!now.rule->on_removal) {
      pb::Hit& hit = AddHit(now, hits);
      if (now.rule->name == "retry" && (now.value == "0" || now.value == "0.0"))
        Excuse(hit, "zero");
    }
  }
  for (const Mention& it : findings.mentions)
    AddHit(*it.file, it.line, it.rule, it.text, hits)
        .set_why(std::string(it.why));
  std::stable_sort(hits.pointer_begin(), hits.pointer_end(),
                   [](const pb::Hit* a, const pb::Hit* b) {
                     return std::forward_as_tuple(a->file(), a->line()) <
                            std::forward_as_tuple(b->file(), b->line());
                   });
  return hits;
}

}  // namespace reprise::scan
