#include "common/report/hits_text.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"

namespace reprise {
namespace {

constexpr size_t kClassWidth = 16;
constexpr size_t kRuleWidth = 11;

void AppendHit(const pb::Hit& hit, Style::Colour colour, const Style& style,
               std::string& out) {
  const std::string change = ValueChange(hit);
  absl::StrAppend(&out, "  ",
                  style.Paint(colour, Pad(hit.class_(), kClassWidth)),
                  Pad(PrintableLine(hit.rule()) + " ", kRuleWidth),
                  PrintableLine(hit.file()), ":", hit.line());
  if (!change.empty())
    absl::StrAppend(&out, "  ",
                    style.Paint(Style::kBold, PrintableLine(change)));
  if (hit.has_why())
    absl::StrAppend(&out, "  ",
                    style.Paint(Style::kFaint, PrintableLine(hit.why())));
  out += '\n';
  const auto detail = [&out](const char* mark, const std::string& text) {
    absl::StrAppend(&out, "      ", mark, PrintableLine(text), "\n");
  };
  if (hit.has_old_text()) detail("- ", hit.old_text());
  detail(hit.has_old_text() ? "+ " : "  ", hit.text());
  if (hit.has_label() || hit.has_reason()) {
    detail("classifier: ",
           absl::StrCat(hit.label(),
                        hit.has_label() && hit.has_reason() ? ": " : "",
                        hit.reason()));
  }
}

}  // namespace

std::string ValueChange(const pb::Hit& hit) {
  if (!hit.has_old_value() || !hit.has_new_value() ||
      hit.old_value() == hit.new_value())
    return "";
  return absl::StrCat(hit.old_value(), " -> ", hit.new_value());
}

std::string RenderHits(const Hits& hits, const Style& style, bool with_benign) {
  std::string out;
  for (const auto& [name, colour] : {std::pair{kOracleRemoved, Style::kRed},
                                     {kProduct, Style::kRed},
                                     {kTestOnly, Style::kYellow},
                                     {kBenign, Style::kFaint}}) {
    for (const pb::Hit& hit : hits) {
      if (hit.class_() == name && (with_benign || !IsBenign(hit)))
        AppendHit(hit, colour, style, out);
    }
  }
  return out;
}

}  // namespace reprise
