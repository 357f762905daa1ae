#include "coordinator/strategies/instability.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_split.h"
#include "common/base/filters.h"
#include "common/git/text_diff.h"

namespace reprise {
namespace {

using Out = pb::Instability;

constexpr size_t kShownGroups = 4;
// Each may hold 1 MiB.
constexpr size_t kExaminedGroups = 40;

// The more particular come first, since each sees what those before it left.
constexpr std::pair<const char*, const char*> kNoise[] = {
    {"uuid",
     R"((?i)\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}\b)"},
    {"timestamp", R"(\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)?)"},
    {"timestamp", R"(20\d\d[01]\d[0-3]\d[T_-]?\d{6}([.,]\d+)?)"},
    {"timestamp",
     R"(\b([A-Z][a-z]{2},? +)?([A-Z][a-z]{2} +\d+|\d+[ /][A-Z][a-z]{2}[ /]\d{4})[ :]\d\d:\d\d:\d\d([.,]\d+)?(( [A-Z]{3,5})? \d{4}\b)?)"},
    {"timestamp", R"(\b\d{1,2}:\d\d:\d\d([.,]\d+)?)"},
    {"timestamp", R"(\b[12]\d{9}(\d{3}){0,3}(\.\d+)?\b)"},
    {"duration",
     R"(\b\d+(\.\d+)?(e-\d+)? ?([nuµm]?s|secs?|(milli|micro|nano)?seconds?)\b)"},
    {"duration",
     R"((?i)\b(took|elapsed|duration|time)[ =:]+\d+(\.\d+)?(e-\d+)?)"},
    {"address", R"(\b0x[0-9a-fA-F]{6,16}\b)"},
    {"address", R"(\b[12]\d{14}\b)"},  // As Python's id() gives it.
    {"pid", R"((?i)\b(p?pid|tid|process|thread)( id)?[ =:#"\x27]*\d+)"},
    {"pid", R"(\[\d{2,7}\]:)"},
};

bool AgreeUnder(const std::vector<size_t>& rules,
                const std::vector<std::string>& texts) {
  std::vector<std::string> patterns;
  patterns.reserve(rules.size());
  for (const size_t rule : rules) patterns.emplace_back(kNoise[rule].second);
  const auto filters = Filters::Compile(patterns);
  if (!filters.ok()) return false;
  const std::string first = (*filters)->Apply(texts.front());
  return std::all_of(texts.begin() + 1, texts.end(),
                     [&](const std::string& text) {
                       return (*filters)->Apply(text) == first;
                     });
}

// No more rules than it takes.
void ProposeFilters(const std::vector<std::string>& texts, Out& out) {
  std::vector<size_t> rules(std::size(kNoise));
  std::ranges::iota(rules, 0);
  if (!AgreeUnder(rules, texts)) return;
  for (size_t rule = std::size(kNoise); rule-- > 0;) {
    std::vector<size_t> fewer = rules;
    std::erase(fewer, rule);
    if (AgreeUnder(fewer, texts)) rules = std::move(fewer);
  }
  for (const size_t rule : rules) {
    Out::Filter& filter = *out.add_proposed_filters();
    filter.set_kind(kNoise[rule].first);
    filter.set_pattern(kNoise[rule].second);
  }
}

bool SameLines(const std::vector<std::string>& texts) {
  const auto sorted = [](const std::string& text) {
    std::vector<absl::string_view> lines = absl::StrSplit(text, '\n');
    std::ranges::sort(lines);
    return lines;
  };
  const auto first = sorted(texts.front());
  return std::all_of(texts.begin() + 1, texts.end(),
                     [&](const std::string& text) {
                       return text != texts.front() && sorted(text) == first;
                     });
}

Out::Shape ShapeOf(std::span<const Group> groups,
                   const std::vector<std::string>& texts, bool same_ending) {
  std::set<std::string> agents;
  size_t memberships = 0;
  size_t runs = 0;
  for (const Group& group : groups) {
    agents.insert_range(group.agents);
    memberships += group.agents.size();
    runs += group.count;
  }
  if (memberships == agents.size() && groups.back().count > 1)
    return Out::follows_agent;
  if (std::ranges::all_of(groups, [&](const Group& it) {
        return !it.first.timed_out &&
               it.first.fingerprint == groups.front().first.fingerprint;
      }))
    return Out::exit_status_only;
  if (same_ending && SameLines(texts)) return Out::same_lines_reordered;
  if (runs > 2 && 10 * groups.size() >= 9 * runs) return Out::every_run_differs;
  return runs > 3 && groups.front().count == runs - 1 ? Out::one_stray_run
                                                      : Out::few_groups;
}

const char* MeaningOf(Out::Shape shape) {
  switch (shape) {
    case Out::one_stray_run:
      return "One stray run: usually a rare race, a timeout that is too tight, "
             "or a first run that finds something outside the tree still "
             "missing.";
    case Out::every_run_differs:
      return "Every run differs: usually a time, an address, a process id or a "
             "random value in the output.";
    case Out::same_lines_reordered:
      return "The same lines in another order: usually a set, a hash map, a "
             "folder listing or threads. Sort before printing.";
    case Out::exit_status_only:
      return "Only the exit status differs: usually a crash or a race at "
             "shutdown, or a check that prints nothing.";
    case Out::follows_agent:
      return "The groups follow the agent: usually those machines differ in a "
             "tool's version, the locale, the time zone or the processor.";
    default:
      return "A few groups: usually a choice among few orders or branches, "
             "made by a hash seed, unseeded randomness or a race.";
  }
}

}  // namespace

pb::Instability Diagnose(const Results& results,
                         std::span<const Group> groups) {
  std::vector<std::string> texts;
  for (const Group& group :
       groups.first(std::min(groups.size(), kExaminedGroups)))
    texts.push_back(results.surroundings.text(group.first.fingerprint));
  const Cell& usual = groups.front().first;
  const bool same_ending = std::ranges::all_of(groups, [&](const Group& it) {
    return it.first.exit_status == usual.exit_status &&
           it.first.sample.outcome == usual.sample.outcome;
  });
  Out out;
  out.set_shape(ShapeOf(groups, texts, same_ending));
  out.set_meaning(MeaningOf(out.shape()));
  if (std::ranges::any_of(groups,
                          [](const Group& it) { return it.first.timed_out; }))
    *out.mutable_meaning() +=
        " Some runs timed out: a deadlock, or a --timeout that is too tight.";
  else if (texts[0] == texts[1] &&
           usual.fingerprint != groups[1].first.fingerprint)
    *out.mutable_meaning() +=
        " The kept parts of the output are equal, so the difference lies in "
        "the middle that was left out, or in what went to stderr instead of "
        "stdout.";
  out.set_distinct_fingerprints(groups.size());
  for (size_t i = 0; i < std::min(groups.size(), kShownGroups); ++i) {
    Out::Group& shown = *out.add_groups();
    shown.set_key(groups[i].key);
    shown.set_count(groups[i].count);
    shown.set_round(groups[i].round);
    shown.set_summary(results.summary(groups[i].first));
    shown.mutable_agents()->Assign(groups[i].agents.begin(),
                                   groups[i].agents.end());
    if (i > 0) shown.set_diff(ShortDiff(texts.front(), texts[i]));
  }
  if (same_ending) ProposeFilters(texts, out);
  return out;
}

}  // namespace reprise
