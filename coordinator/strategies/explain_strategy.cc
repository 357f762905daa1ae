#include "coordinator/strategies/explain_strategy.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "coordinator/strategies/disagreement.h"
#include "coordinator/strategies/polluter.h"

namespace reprise {
namespace {

using Finding = Experiment::Finding;

// Runs that all differ settle a factor, beside a control in which none does.
constexpr uint32_t kPlainRuns = 5;
// For a factor that changes the result only by chance.
constexpr uint32_t kChanceRuns = 10;

// The whole inquiry, made anew from the runs so far. Each step is false while
// it lacks runs.
class Inquiry {
 public:
  Inquiry(const pb::SweepSpec& spec, const Results& results, std::string id)
      : spec_(spec),
        results_(results),
        id_(std::move(id)),
        test_(OnlyTest(spec, results).value_or(0)),
        runs_(spec.explain().runs()),
        trials_(results),
        experiment_(trials_, test_, runs_) {
    out.set_test(results.test(test_).name());
    done = Establish() && Vary();
  }

  const std::vector<Want>& wants() const { return trials_.wants(); }

  pb::Explanation out;
  bool done = false;

 private:
  std::string Describe(const Cell& cell) const {
    if (Passed(cell.sample)) return "passes";
    return absl::StrCat(Failed(cell.sample) ? "fails" : "is skipped", " (",
                        results_.summary(cell), ")");
  }

  // The control takes the seeds of a run that passed, so that each factor can
  // show.
  bool Establish() {
    pb::Trial trial;
    trial.set_label("unvaried");
    trial.set_hash_seed(pb::Trial::VARIED);
    trial.set_random_seed(pb::Trial::VARIED);
    const Trials::Runs natural = trials_.Ask(test_, {0}, trial, runs_);
    if (!natural.complete) return false;
    natural_ = natural.cells;
    const auto round = static_cast<uint32_t>(
        (std::ranges::find_if(
             natural_, [](const Cell& it) { return Passed(it.sample); }) -
         natural_.begin()) %
        runs_);
    trial.set_label("control");
    trial.set_hash_seed(pb::Trial::FIXED);
    trial.set_random_seed(pb::Trial::FIXED);
    trial.set_hash_round(round);
    trial.set_random_round(round);
    trial.set_exclusive(true);
    if (!Agents(trial) || !experiment_.Establish(trial)) return false;
    out.set_usual(Describe(experiment_.usual()));
    return true;
  }

  bool Vary() {
    pb::Trial load = experiment_.Variant("load");
    load.set_load(true);
    pb::Trial twin = experiment_.Variant("parallel");
    twin.set_twin(true);
    if (!Try("load", load, kChanceRuns, "beside busy threads")) return false;
    // A copy is load too.
    if (Named("load")) {
      Clear("parallel", 0, "a copy cannot be told from other load");
    } else if (!Try("parallel", twin, kChanceRuns, "beside a copy of itself")) {
      return false;
    }
    // Side by side is quicker, and safe if the unvaried runs, made so, agree.
    exclusive_ = Named("load") || Named("parallel") || VariesByItself();
    // These do not wait for each other.
    const bool steps[] = {Seeds(/*hash=*/true),
                          Seeds(/*hash=*/false),
                          Values("timezone", "TZ", spec_.explain().zones()),
                          Values("locale", "LC_ALL", spec_.explain().locales()),
                          Repeat(),
                          Order()};
    if (!std::ranges::all_of(steps, std::identity())) return false;
    out.set_unexplained(experiment_.outcome_varies() ||
                        experiment_.output_varies() ||
                        (out.causes().empty() && VariesByItself()));
    return true;
  }

  bool VariesByItself() const {
    return std::ranges::any_of(
        natural_, [&](const Cell& it) { return experiment_.Differs(it); });
  }

  bool Named(const std::string& factor) const {
    return std::ranges::contains(out.causes(), factor,
                                 &pb::Explanation::Cause::factor);
  }

  void Clear(const std::string& factor, uint32_t runs,
             const std::string& note = "") {
    pb::Explanation::Cleared& cleared = *out.add_cleared();
    cleared.set_factor(factor);
    cleared.set_runs(runs);
    cleared.set_note(note);
  }

  void Name(const std::string& factor, const Finding& finding,
            const std::string& condition, const Cell& usual) {
    pb::Explanation::Cause& cause = *out.add_causes() = finding.counts;
    cause.set_factor(factor);
    const bool same_end =
        finding.example.sample.outcome == usual.sample.outcome &&
        finding.example.summary == usual.summary;
    cause.set_detail(absl::StrCat(
        condition, " it ",
        same_end ? "prints something else" : Describe(finding.example)));
    cause.set_reproduce(
        ShellLine({{"reprise", "rerun", id_, "--trial", finding.label,
                    "--round", absl::StrCat(finding.round)}}));
  }

  bool Try(const std::string& factor, const pb::Trial& trial,
           uint32_t first_look, const std::string& condition) {
    const std::optional<Finding> finding =
        experiment_.Confirm(trial, first_look);
    if (!finding) return false;
    if (finding->shown) {
      Name(factor, *finding, condition, experiment_.usual());
    } else {
      Clear(factor, finding->counts.runs());
    }
    return true;
  }

  // Where agents disagree, `control` is tied to one of them.
  bool Agents(pb::Trial& control) {
    const std::optional<Disagreement> found =
        CompareAgents(results_, trials_, test_, control);
    if (!found) return false;
    if (found->odd.empty()) {
      Clear("agent", found->runs, found->runs == 0 ? "there is only one" : "");
      return true;
    }
    Name("agent", found->finding,
         absl::StrCat("on ", absl::StrJoin(found->odd, ", "), ", unlike on ",
                      found->home, ","),
         found->usual);
    control.set_agent(found->home);
    return true;
  }

  // Varies one seed until a run differs, and then holds it at that value.
  bool Seeds(bool hash) {
    const std::string factor = hash ? "hash-seed" : "random";
    if (hash && std::ranges::contains(spec_.execution().environment(),
                                      "PYTHONHASHSEED", &pb::Variable::name)) {
      Clear(factor, 0, "PYTHONHASHSEED is set");
      return true;
    }
    pb::Trial scan = experiment_.Variant(factor);
    hash ? scan.set_hash_seed(pb::Trial::VARIED)
         : scan.set_random_seed(pb::Trial::VARIED);
    scan.set_exclusive(exclusive_);
    for (uint32_t rounds = 0; rounds < runs_ && VariesByItself();) {
      rounds = std::min(runs_, 2 * rounds + kChanceRuns);
      const auto differing = experiment_.Differing(scan, rounds);
      if (!differing) return false;
      if (differing->empty()) continue;
      const uint32_t round = differing->front();
      pb::Trial held = experiment_.Variant(absl::StrCat(factor, "-", round));
      hash ? held.set_hash_round(round) : held.set_random_round(round);
      held.set_exclusive(exclusive_);
      return Try(factor, held, kPlainRuns,
                 absl::StrCat("under ", differing->size(), " of ", rounds,
                              hash ? " hash seeds, such as PYTHONHASHSEED="
                                   : " seeds of `random` and numpy, such as "
                                     "the one derived from ",
                              natural_[round].seed, ","));
    }
    Clear(factor, runs_);
    return true;
  }

  bool Values(const std::string& factor, const std::string& variable,
              const google::protobuf::RepeatedPtrField<std::string>& values) {
    std::vector<std::pair<pb::Trial, std::string>> suspects;
    bool complete = true;
    for (int i = 0; i < values.size(); ++i) {
      pb::Trial trial = experiment_.Variant(absl::StrCat(factor, "-", i));
      trial.set_exclusive(exclusive_);
      (*trial.mutable_environment())[variable] = values[i];
      // Or Python would take this locale for UTF-8.
      if (values[i] == "C") (*trial.mutable_environment())["PYTHONUTF8"] = "0";
      const auto differing = experiment_.Differing(trial, 1);
      complete &= differing.has_value();
      if (differing && !differing->empty())
        suspects.emplace_back(trial,
                              absl::StrCat("with ", variable, "=", values[i]));
    }
    if (!complete) return false;
    for (const auto& [trial, condition] : suspects) {
      const std::optional<Finding> finding =
          experiment_.Confirm(trial, kPlainRuns);
      if (!finding) return false;
      if (!finding->shown) continue;
      Name(factor, *finding, condition, experiment_.usual());
      return true;
    }
    Clear(factor, values.size());
    return true;
  }

  // False, with a note, for a runner that gives each test a process of its own.
  bool CanShare(const std::string& factor) {
    if (spec_.execution().runner() == "pytest") return true;
    Clear(factor, 0, "this needs pytest");
    return false;
  }

  // Names the effect of running `after` others in one process. Their draws move
  // the test's random numbers, so where those matter the outcome must change
  // under every seed.
  bool NameSharing(const std::string& factor, const Finding& finding,
                   const std::vector<uint32_t>& after,
                   const std::string& condition) {
    pb::Trial trial = experiment_.Variant(factor + "-seeds");
    trial.mutable_after()->Add(after.begin(), after.end());
    trial.set_random_seed(pb::Trial::VARIED);
    trial.set_exclusive(exclusive_);
    for (uint32_t rounds = 0; rounds < runs_ && Named("random");) {
      rounds = std::min(runs_, 2 * rounds + kChanceRuns);
      const auto differing =
          experiment_.Differing(trial, rounds, Experiment::Change::kOutcome);
      if (!differing) return false;
      if (differing->size() == rounds) continue;
      Clear(factor, 0, "its effect cannot be told from that of the seed");
      return true;
    }
    Name(factor, finding, condition, experiment_.usual());
    return true;
  }

  bool Repeat() {
    if (!CanShare("repeat")) return true;
    pb::Trial trial = experiment_.Variant("repeat");
    trial.add_after(test_);
    trial.set_exclusive(exclusive_);
    const std::optional<Finding> finding =
        experiment_.Confirm(trial, kPlainRuns);
    if (!finding) return false;
    if (finding->shown) {
      return NameSharing("repeat", *finding, {test_},
                         "when it runs a second time in one process");
    }
    Clear("repeat", finding->counts.runs());
    return true;
  }

  bool Order() {
    if (!CanShare("order")) return true;
    const std::optional<Pollution> pollution =
        FindPolluter(results_, test_, experiment_, exclusive_);
    if (!pollution) return false;
    if (pollution->tests.empty()) {
      Clear("order", pollution->orders,
            results_.tests() > 1
                ? "after each of " + Plural(results_.tests() - 1, "other test")
                : "there is no other test");
      return true;
    }
    const std::vector<uint32_t>& tests = pollution->tests;
    if (!NameSharing("order", pollution->finding, tests,
                     absl::StrCat("after ", NamesOf(tests),
                                  tests.size() > 1 ? " together"
                                  : tests.front() < test_
                                      ? ", which usually runs before it,"
                                      : ", which usually runs after it,")))
      return false;
    if (Named("order") && !pollution->others.empty())
      absl::StrAppend(out.mutable_causes()->rbegin()->mutable_detail(),
                      "; it also differs after ", NamesOf(pollution->others));
    return true;
  }

  std::string NamesOf(std::span<const uint32_t> tests) const {
    const auto shown = tests.first(std::min<size_t>(tests.size(), 10));
    std::string names =
        absl::StrJoin(shown, ", ", [&](std::string* text, uint32_t test) {
          *text += results_.test(test).name();
        });
    if (tests.size() > shown.size())
      absl::StrAppend(&names, " and ", tests.size() - shown.size(), " more");
    return names;
  }

  const pb::SweepSpec& spec_;
  const Results& results_;
  std::string id_;
  uint32_t test_;
  uint32_t runs_;
  Trials trials_;
  Experiment experiment_;
  // Runs under no other condition than seeds of their own.
  std::vector<Cell> natural_;
  bool exclusive_ = true;
};

class ExplainStrategy : public Strategy {
 public:
  explicit ExplainStrategy(const pb::SweepSpec& spec) {
    *spec_.mutable_selectors() = spec.selectors();
    *spec_.mutable_explain() = spec.explain();
    spec_.mutable_execution()->set_runner(spec.execution().runner());
    *spec_.mutable_execution()->mutable_suites() = spec.execution().suites();
    for (const pb::Variable& variable : spec.execution().environment())
      spec_.mutable_execution()->add_environment()->set_name(variable.name());
  }

  absl::Status Admit(const Results& results) const override {
    return OnlyTest(spec_, results).status();
  }

  std::vector<Want> Plan(const Results& results) const override {
    return Inquiry(spec_, results, "").wants();
  }

  void Conclude(const Results& results, pb::Report& report) const override {
    const Inquiry inquiry(spec_, results, report.id());
    *report.mutable_explanation() = inquiry.out;
    pb::Summary& summary = *report.mutable_summary();
    summary.set_tests(1);
    summary.set_blocking(inquiry.out.causes_size());
    if (!inquiry.done)
      report.add_notes("Some factors were not tried to the end.");
    if (summary.blocking() > 0) {
      summary.set_exit_status(kExitBlocked);
    } else if (!inquiry.done || inquiry.out.unexplained() ||
               inquiry.out.usual() != "passes") {
      summary.set_exit_status(kExitUnsure);
    }
  }

 private:
  pb::SweepSpec spec_;
};

}  // namespace

std::unique_ptr<Strategy> MakeExplainStrategy(const pb::SweepSpec& spec) {
  return std::make_unique<ExplainStrategy>(spec);
}

}  // namespace reprise
