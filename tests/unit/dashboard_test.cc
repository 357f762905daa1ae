#include <gmock/gmock.h>
#include <google/protobuf/util/json_util.h>

#include <random>

#include "absl/strings/str_split.h"
#include "coordinator/web/html_report.h"
#include "coordinator/web/metrics.h"

namespace reprise {
namespace {

using testing::IsSupersetOf;

std::string Between(const std::string& text, const std::string& start,
                    const std::string& end) {
  const size_t from = text.find(start) + start.size();
  return text.substr(from, text.find(end, from) - from);
}

pb::Report ReportWith(const std::string& text) {
  pb::Report report;
  report.mutable_summary()->add_arms(text);
  pb::Row& row = *report.add_tests();
  row.set_test(text);
  row.mutable_head()->add_failure_kinds()->set_text(text);
  return report;
}

TEST(HtmlReportTest, AnyTextAddsNoMarkupAndArrivesUnchanged) {
  const std::vector<std::string> pieces = {
      "</script>", "<!--",   "</noscript>", "\"", "\\", "\n",   "&lt;",
      "@DATA@",    "@TEXT@", "@NONCE@",     "é",  "<",  "\x1b", "\u2028"};
  const auto tags = std::ranges::count(RenderHtml(ReportWith("x"), {}), '<');
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    std::string text;
    for (int i = 0; i < 8; ++i) text += pieces[random() % pieces.size()];
    const pb::Report report = ReportWith(text);
    const std::string page = RenderHtml(report, {{text, {}}});
    ASSERT_EQ(std::ranges::count(page, '<'), tags) << text;
    pb::Report read;
    ASSERT_TRUE(
        google::protobuf::util::JsonStringToMessage(
            Between(page, R"(id="data">{"report":)", R"(,"series":)"), &read)
            .ok());
    ASSERT_EQ(read.SerializeAsString(), report.SerializeAsString()) << text;
  }
}

TEST(MetricsTest, IdleSlotsAreFreeOnlyOnAgentsThatAreReady) {
  pb::FleetStatus fleet;
  for (const char* state : {"ready", "ready", "draining"}) {
    pb::FleetStatus::Agent& agent = *fleet.add_agents();
    agent.set_state(state);
    agent.set_slots(4);
    agent.set_busy(1);
  }
  const std::vector<std::string> lines =
      absl::StrSplit(RenderMetrics(fleet, {}), '\n');
  EXPECT_THAT(lines, IsSupersetOf({R"(reprise_slots{state="busy"} 3)",
                                   R"(reprise_slots{state="free"} 6)",
                                   R"(reprise_slots{state="withheld"} 3)",
                                   R"(reprise_agents{state="ready"} 2)",
                                   R"(reprise_agents{state="set aside"} 0)"}));
}

}  // namespace
}  // namespace reprise
