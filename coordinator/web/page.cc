#include "coordinator/web/page.h"

#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/digest.h"
#include "common/base/embedded.h"

namespace reprise {

EmbeddedFiles PageFiles();

std::string Page(absl::string_view data, absl::string_view text) {
  constexpr const char* kChartFile = "chart.min.js";
  const EmbeddedFiles files = PageFiles();
  std::string styles;
  // An import map lets modules import each other without being files.
  std::vector<std::string> modules;
  for (const auto& [name, content] : files) {
    if (absl::EndsWith(name, ".css")) absl::StrAppend(&styles, content);
    if (!absl::EndsWith(name, ".js") || name == kChartFile) continue;
    modules.push_back(absl::StrCat("\"reprise/", name,
                                   R"(": "data:text/javascript;base64,)",
                                   absl::Base64Escape(content), "\""));
  }
  // In one pass, so that nothing in a user's text is taken for a placeholder.
  return absl::StrReplaceAll(
      files.at("index.html"),
      {{"@NONCE@", absl::WebSafeBase64Escape(RandomBytes(18))},
       {"@STYLES@", styles},
       {"@CHART@", files.at(kChartFile)},
       {"@MODULES@", absl::StrJoin(modules, ",\n")},
       {"@DATA@", absl::StrReplaceAll(data, {{"<", "\\u003c"}})},
       {"@TEXT@", absl::StrReplaceAll(
                      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}})}});
}

}  // namespace reprise
