#include "agent/runners/suite/cases.h"

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

using Case = pb::TestCase;

// Which of two outcomes of one test counts.
int Weight(Case::Outcome outcome) {
  if (outcome == Case::FAILED) return 4;
  if (outcome == Case::NO_OUTCOME) return 3;
  return outcome == Case::PASSED ? 2 : 1;
}

void Merge(const Case& more, Case& word) {
  if (Weight(more.outcome()) > Weight(word.outcome())) {
    word.set_outcome(more.outcome());
    word.set_message(more.message());
  }
  if (more.has_seconds()) word.set_seconds(word.seconds() + more.seconds());
  word.set_cpu_seconds(word.cpu_seconds() + more.cpu_seconds());
  word.set_retries(word.retries() + more.retries());
}

// What follows a form feed stays out of the summary.
std::string MessageOf(const pugi::xml_node& node) {
  const absl::string_view brief = node.attribute("message").value();
  const absl::string_view text = absl::StripAsciiWhitespace(node.text().get());
  return ValidUtf8(text.substr(0, brief.size()) == brief
                       ? std::string(text)
                       : absl::StrCat(brief, "\n\f", text));
}

// Some locales write "0,012", and old Surefire "1,200.5".
void ReadTime(std::string text, Case& test) {
  if (text.find('.') != text.npos) std::erase(text, ',');
  std::ranges::replace(text, ',', '.');
  double seconds = 0;
  if (!absl::SimpleAtod(text, &seconds) || !(seconds >= 0) ||
      seconds > kMaxSeconds) {
    return;
  }
  const size_t point = std::min(text.find('.'), text.size() - 1);
  test.set_seconds(seconds);
  test.set_tick_seconds(
      std::pow(10.0, -static_cast<double>(text.size() - 1 - point)));
}

Case ReadCase(const pugi::xml_node& node) {
  Case test;
  const absl::string_view group = node.attribute("classname").value();
  test.set_group(ValidUtf8(
      group.empty() ? node.parent().attribute("name").value() : group));
  test.add_titles(ValidUtf8(node.attribute("name").value()));
  test.set_source_file(ValidUtf8(node.attribute("file").value()));
  ReadTime(node.attribute("time").value(), test);
  const std::string status =
      absl::AsciiStrToLower(node.attribute("status").value());
  test.set_outcome(Case::PASSED);
  for (const char* name :
       {"notrun", "disabled", "skip", "skipped", "ignored"}) {
    if (status == name) test.set_outcome(Case::SKIPPED);
  }
  if (absl::string_view(node.attribute("result").value()) == "skipped")
    test.set_outcome(Case::SKIPPED);
  for (const char* name : {"fail", "failed", "failure", "error"}) {
    if (status == name) test.set_outcome(Case::FAILED);
  }
  for (const pugi::xml_node& child : node.children()) {
    const absl::string_view name = child.name();
    if (name == "failure" || name == "error") {
      Merge(NewCase(Case::FAILED, MessageOf(child)), test);
    } else if (name == "skipped" && test.outcome() != Case::FAILED) {
      test.set_outcome(Case::SKIPPED);
      test.set_message(MessageOf(child));
    } else if (name == "flakyFailure" || name == "flakyError" ||
               name == "rerunFailure" || name == "rerunError") {
      test.set_retries(test.retries() + 1);
    }
  }
  return test;
}

class CaseReader : public pugi::xml_tree_walker {
 public:
  explicit CaseReader(pb::TestCases& report) : report_(report) {}

  bool for_each(pugi::xml_node& node) override {
    if (absl::string_view(node.name()) == "testcase")
      *report_.add_cases() = ReadCase(node);
    return true;
  }

 private:
  pb::TestCases& report_;
};

}  // namespace

std::string NameOf(const Case& test) {
  if (test.titles().empty()) return test.group();
  return absl::StrCat(test.group(), "::", absl::StrJoin(test.titles(), "::"));
}

Words::Words(const pb::TestCases& report) {
  const auto add = [&](const std::string& name, const Case& test) {
    const auto [word, is_new] = words_.try_emplace(name, test);
    if (!is_new) Merge(test, word->second);
  };
  for (const Case& test : report.cases()) {
    seconds_ += test.seconds();
    any_failed_ |= test.outcome() == Case::FAILED;
    add(test.group(), test);
    if (!test.titles().empty()) add(NameOf(test), test);
  }
}

std::optional<Case> Words::On(const std::string& name) const {
  const auto word = words_.find(name);
  return word == words_.end() ? std::nullopt : std::optional(word->second);
}

Found TestsOf(const pb::TestCases& first, const pb::TestCases& second,
              const std::function<std::string(const Case&)>& handle_of) {
  Found found;
  absl::flat_hash_set<std::string> seen;
  for (const auto& [report, other] :
       {std::pair(&first, &second), std::pair(&second, &first)}) {
    const Words again(*other);
    for (Case test : report->cases()) {
      if (test.titles().empty()) {
        found.unlisted.push_back(
            NewTest(test.group(), test.group(), handle_of(test)));
        continue;
      }
      // A report that lacks the whole group was cut short.
      if (!again.On(NameOf(test)) && again.On(test.group()))
        test.clear_titles();
      if (!seen.insert(NameOf(test)).second) continue;
      found.tests.push_back(NewTest(
          NameOf(test),
          test.source_file().empty() ? test.group() : test.source_file(),
          handle_of(test)));
    }
  }
  return found;
}

absl::Status ParseJunit(absl::string_view xml, pb::TestCases& report) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(xml.data(), xml.size());
  if (!parsed) return absl::InvalidArgumentError(parsed.description());
  CaseReader reader(report);
  document.traverse(reader);
  return absl::OkStatus();
}

absl::Status ReadJunit(const Path& file, pb::TestCases& report) {
  ASSIGN_OR_RETURN(const std::string xml, ReadReport(file));
  return ParseJunit(xml, report);
}

}  // namespace reprise
