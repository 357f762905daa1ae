#include "coordinator/engine/sweep.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/base/exit_status.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/engine/planning.h"
#include "coordinator/engine/recall.h"

namespace reprise {
namespace {

constexpr size_t kMaxNotes = 20;
constexpr size_t kMaxSummaryBytes = 20'000;
// What an adaptive sweep gives a test that raises no question.
constexpr uint32_t kUsualRounds = 20;

absl::Status Malformed() {
  return Problem("an agent sent a malformed result", "",
                 "use the same version of reprise on all machines");
}

bool IsTime(double seconds) {
  return seconds >= 0 && seconds < 10 * kMaxSeconds;
}

bool IsSound(const pb::Run& run) {
  return run.outcome() >= pb::Run::PASSED &&
         run.outcome() <= pb::Run::SKIPPED && IsTime(run.wall_seconds()) &&
         IsTime(run.cpu_seconds()) && IsTime(run.import_wall_seconds()) &&
         IsTime(run.import_cpu_seconds()) &&
         run.output().text().size() <= kMaxKeptOutputBytes &&
         run.output().summary().size() <= kMaxSummaryBytes;
}

}  // namespace

Sweep::Sweep(Store& store, SweepId id, SweepNumber number, pb::SweepSpec spec,
             pb::Summary summary, std::unique_ptr<Strategy> strategy)
    : store_(store),
      id_(std::move(id)),
      number_(number),
      spec_(std::move(spec)),
      summary_(std::move(summary)),
      strategy_(std::move(strategy)),
      selectors_(spec_.selectors().begin(), spec_.selectors().end()) {
  if (selectors_.empty() && !spec_.picked()) selectors_.emplace_back();
}

absl::StatusOr<std::unique_ptr<Sweep>> Sweep::Make(Store& store, SweepId id,
                                                   SweepNumber number,
                                                   pb::SweepSpec spec,
                                                   pb::Summary summary) {
  ASSIGN_OR_RETURN(auto strategy, MakeStrategy(spec));
  return std::unique_ptr<Sweep>(new Sweep(store, std::move(id), number,
                                          std::move(spec), std::move(summary),
                                          std::move(strategy)));
}

absl::StatusOr<std::unique_ptr<Sweep>> Sweep::Load(Store& store, SweepId id,
                                                   const Store::Head& head) {
  ASSIGN_OR_RETURN(Store::Record record, store.Load(head.number));
  ASSIGN_OR_RETURN(auto sweep, Make(store, std::move(id), head.number,
                                    std::move(record.spec), head.summary));
  sweep->began_.reset();
  for (auto& [agent, participant] : record.participants) {
    sweep->agent_numbers_[agent] = sweep->participants_.size();
    sweep->participants_.push_back(std::move(participant));
  }
  if (!record.listing) return sweep;
  sweep->SetListing(*std::move(record.listing));
  Results& results = *sweep->results_;
  RETURN_IF_ERROR(store.ForEachRun(head.number, [&](const StoredRun& it) {
    // The sweep's own process may have heard from a new agent meanwhile.
    if (it.agent >= sweep->participants_.size() ||
        it.test >= results.tests_and_trials())
      return;
    sweep->done_ += results.rounds(it.test, it.purpose).Has(it.round) ? 0 : 1;
    results.Add(it.test, it.purpose, it.round, it.agent, it.run,
                it.fork_hazard);
  }));
  return sweep;
}

void Sweep::SetListing(pb::Listing listing) {
  results_ = std::make_unique<Results>(std::move(listing));
  results_->surroundings.text = [this](uint64_t fingerprint) {
    return store_.Output(number_, fingerprint).value_or("");
  };
}

std::optional<double> Sweep::FirstWait() {
  return std::exchange(leased_, true) ? std::nullopt
                                      : std::optional(AgeSeconds());
}

absl::Status Sweep::LoadCosts(Costs& costs) {
  std::vector<std::string> names;
  for (const pb::Test& test : results_->listing().tests())
    names.push_back(test.name());
  names.emplace_back();
  ASSIGN_OR_RETURN(past_costs_,
                   store_.Costs(spec_.execution().project(), names));
  costs.Assume({past_costs_.begin(), past_costs_.end() - 1});
  if (past_costs_.back() > 0) costs.LearnStartUp(past_costs_.back());
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Strip>> Sweep::NextStage(
    Costs& costs, uint32_t slots,
    const std::map<std::string, AgentId>& agents) {
  slots_ = std::max(slots, 1U);
  if (!results_) {
    if (selectors_leased_ < selectors_.size() &&
        static_cast<size_t>(listing_.tests_size()) <= 2 * kMaxTests) {
      return ListingStrips(selectors_,
                           std::exchange(selectors_leased_, selectors_.size()),
                           slots_);
    }
    ASSIGN_OR_RETURN(pb::Listing listing,
                     SettleListing(spec_, std::move(listing_)));
    if (number_ != 0) store_.SetListing(number_, listing);
    SetListing(std::move(listing));
    RETURN_IF_ERROR(strategy_->Admit(*results_));
  }
  if (past_costs_.empty()) RETURN_IF_ERROR(LoadCosts(costs));
  results_->surroundings.slots = slots_;
  const auto names = agents | std::views::keys;
  results_->surroundings.agents.assign_range(names);
  std::vector<Want> wants = strategy_->Plan(*results_);
  const uint32_t known = results_->tests_and_trials();
  for (Want& want : wants) {
    if (want.trial) want.test = results_->AddTrial(*want.trial);
  }
  if (results_->tests_and_trials() > known)
    store_.SetListing(number_, results_->listing());
  std::vector<Strip> strips =
      MissingWork(spec_, *results_, wants, costs, agents);
  uint64_t runs = results_->runs();
  for (const Strip& strip : strips)
    runs += strip.size() * results_->test(strip.items.front()).arms_size();
  if (runs <= kMaxRuns || results_->runs() == 0) return strips;
  AddNote("The sweep stopped at the limit of 10 million runs.");
  return std::vector<Strip>();
}

pb::Shard Sweep::ShardOf(const Strip& strip) const {
  pb::Shard shard;
  for (const uint32_t item : strip.items) {
    if (strip.listing) {
      shard.add_selectors(selectors_[item]);
    } else {
      *shard.add_tests() = results_->test(item);
    }
  }
  for (const pb::Test& test : shard.tests()) {
    for (const uint32_t before : test.trial().after())
      (*shard.mutable_companions())[before] = results_->test(before);
  }
  for (uint32_t test = 0; spec_.execution().shuffle() && !strip.listing &&
                          test < results_->tests();
       ++test)
    (*shard.mutable_companions())[test] = results_->test(test);
  shard.set_purpose(static_cast<pb::Purpose>(strip.purpose));
  shard.set_first_round(strip.first_round);
  shard.set_end_round(strip.end_round);
  shard.set_exclusive(strip.exclusive);
  return shard;
}

std::string Sweep::Describe(const Strip& strip) const {
  if (strip.listing)
    return "the listing of " + absl::StrJoin(ShardOf(strip).selectors(), ", ");
  return absl::StrCat(results_->test(strip.items.front()).name(), ", round ",
                      strip.first_round);
}

void Sweep::AddAgent(AgentId agent, const std::string& name,
                     const pb::LeaseEvent::Started& started) {
  const auto [place, is_new] =
      agent_numbers_.try_emplace(agent, participants_.size());
  if (is_new) participants_.emplace_back().set_name(name);
  pb::Participant& participant = participants_[place->second];
  if (!is_new && started.toolchains_size() <= participant.toolchains_size())
    return;
  *participant.mutable_toolchains() = started.toolchains();
  if (number_ != 0)
    store_.SetParticipant(number_, place->second, agent, participant);
}

absl::Status Sweep::AddListing(const pb::Listing& listing) {
  for (const pb::Test& test : listing.tests()) {
    const auto& arms = test.arms();
    if (arms.empty() || test.has_trial() ||
        std::ranges::adjacent_find(arms, std::greater_equal()) != arms.end() ||
        *arms.rbegin() >=
            static_cast<uint32_t>(spec_.execution().arms_size())) {
      return Malformed();
    }
  }
  if (results_) return absl::OkStatus();
  selectors_.append_range(listing.further());
  listing_.MergeFrom(listing);
  return absl::OkStatus();
}

absl::Status Sweep::AddResult(Instant now, AgentId agent,
                              const Scheduler::Place& place,
                              pb::Result result) {
  std::vector<uint32_t> arms;
  for (const pb::Run& run : result.runs()) arms.push_back(run.arm());
  if (!std::ranges::is_permutation(arms, results_->test(place.test).arms()) ||
      !std::ranges::all_of(result.runs(), IsSound) ||
      !IsTime(result.cost_seconds()) || !IsTime(result.start_up_seconds()) ||
      !agent_numbers_.contains(agent)) {
    return Malformed();
  }
  if (!running_since_) {
    running_since_ =
        now - FromSeconds(result.cost_seconds() + result.start_up_seconds());
  }
  ++done_;
  ++done_here_;
  const auto purpose = static_cast<pb::Purpose>(place.purpose);
  const uint32_t number = agent_numbers_.at(agent);
  for (pb::Run& run : *result.mutable_runs()) {
    results_->Add(place.test, purpose, place.round, number, run,
                  result.fork_hazard());
    store_.AddRun(number_,
                  {purpose, place.round, place.test, number, place.attempt,
                   result.fork_hazard(), std::move(run)});
  }
  return absl::OkStatus();
}

void Sweep::AddNote(const std::string& note) {
  if (notes_.size() < kMaxNotes) notes_.insert(note);
}

bool Sweep::IsLate(Instant now) const {
  return spec_.budget_seconds() > 0 && running_since_ &&
         ToSeconds(now - *running_since_) >= spec_.budget_seconds();
}

pb::Progress Sweep::Progress(Instant now,
                             const Scheduler::SweepStatus& status) const {
  pb::Progress progress;
  if (results_) {
    progress.set_done(done_);
    progress.set_planned(done_ + status.outstanding);
    progress.set_failures(results_->failures());
  }
  if (running_since_ && status.started > 0) {
    const double spent = ToSeconds(now - *running_since_);
    const double left = spent * static_cast<double>(status.outstanding) /
                        static_cast<double>(done_here_);
    progress.set_seconds_left(
        spec_.budget_seconds() > 0
            ? std::clamp(spec_.budget_seconds() - spent, 0.0, left)
            : left);
  }
  if (status.started > 0) {
    if (!results_) progress.set_activity("listing tests");
  } else if (!status.fault.empty()) {
    progress.set_activity("waiting after a fault: " + status.fault);
  } else if (status.leases > 0) {
    if (done_ == 0) progress.set_activity("preparing the trees");
  } else if (status.fitting_slots > 0) {
    progress.set_activity("waiting for a free slot");
  } else {
    progress.set_activity(
        absl::StrCat("waiting for an agent that takes the project ",
                     spec_.execution().project(),
                     spec_.labels().empty() ? "" : " and has the labels ",
                     absl::StrJoin(spec_.labels(), ", ")));
  }
  return progress;
}

void Sweep::AddEstimate(const Costs& costs, pb::PreviewReport& preview) const {
  const uint32_t rounds =
      FixedRuns(spec_) > 0 ? FixedRuns(spec_) : kUsualRounds;
  double round = costs.start_up();
  for (uint32_t test = 0; test < results_->tests(); ++test) {
    round += costs.Of(test);
    preview.set_runs(preview.runs() +
                     rounds * results_->test(test).arms_size());
    preview.set_untimed_tests(preview.untimed_tests() +
                              (past_costs_[test] > 0 ? 0 : 1));
  }
  preview.set_expected_seconds(round * rounds / slots_);
  preview.set_slots(slots_);
}

double Sweep::AgeSeconds() const {
  if (began_) return ToSeconds(Clock::now() - *began_);
  absl::Time created = absl::Now();
  absl::ParseTime(absl::RFC3339_sec, summary_.created(), &created, nullptr);
  return std::max(0.0, absl::ToDoubleSeconds(absl::Now() - created));
}

pb::Report Sweep::Report(pb::Summary::State state, const Costs& costs) const {
  pb::Report report;
  report.set_id(id_);
  report.mutable_agents()->Assign(participants_.begin(), participants_.end());
  report.mutable_notes()->Assign(spec_.notes().begin(), spec_.notes().end());
  report.mutable_notes()->Add(notes_.begin(), notes_.end());
  if (spec_.has_review()) *report.mutable_review() = spec_.review();
  pb::Summary& summary = *report.mutable_summary() = summary_;
  summary.set_state(state);
  summary.set_seconds(std::round(AgeSeconds() * 1e3) / 1e3);
  if (results_) {
    summary.set_tests(results_->tests());
    summary.set_runs(results_->runs());
    // What ran before a failure may have been the wrong code.
    if (state != pb::Summary::failed && strategy_->Admit(*results_).ok())
      strategy_->Conclude(*results_, report);
    if (report.has_preview() && !past_costs_.empty())
      AddEstimate(costs, *report.mutable_preview());
    AddRerunCommands(spec_.execution(), report);
    const absl::Status texts = store_.AddFailureTexts(number_, report);
    if (!texts.ok()) report.add_notes(ValidUtf8(texts.message()));
  }
  if (state != pb::Summary::finished) {
    summary.set_exit_status(state == pb::Summary::running ? kExitUnsure
                                                          : kExitNoVerdict);
  }
  return report;
}

void Sweep::SaveCosts(const Costs& costs) const {
  if (done_here_ == 0) return;
  std::vector<std::pair<std::string, double>> known = {{"", costs.start_up()}};
  for (uint32_t test = 0; test < results_->tests(); ++test) {
    if (results_->rounds(test, pb::MEASURE).extent() == 0) continue;
    known.emplace_back(results_->test(test).name(), costs.Of(test));
  }
  store_.SetCosts(spec_.execution().project(), std::move(known));
}

}  // namespace reprise
