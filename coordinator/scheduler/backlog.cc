#include "coordinator/scheduler/backlog.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace reprise {
namespace {

// Another sweep waits about this long for a slot.
constexpr double kLongestShardSeconds = 4;
constexpr double kShortestShardSeconds = 0.02;

// An average that follows the last `memory` values.
void Blend(double& average, uint64_t& count, uint64_t memory, double value) {
  average += (value - average) / static_cast<double>(std::min(++count, memory));
}

auto OpenTo(uint64_t agent) {
  return [agent](const Strip& strip) {
    return strip.agent == 0 || strip.agent == agent;
  };
}

}  // namespace

std::vector<Strip> Strip::Slice(uint64_t begin, uint64_t end) const {
  if (listing) return begin < end ? std::vector{*this} : std::vector<Strip>();
  std::vector<Strip> parts;
  const uint64_t width = items.size();
  while (begin < end) {
    const uint64_t column = begin % width;
    const uint64_t columns = std::min(width - column, end - begin);
    const uint64_t rounds = columns == width ? (end - begin) / width : 1;
    const auto first = items.begin() + static_cast<int64_t>(column);
    const auto round = static_cast<uint32_t>(first_round + begin / width);
    parts.push_back({.items = {first, first + static_cast<int64_t>(columns)},
                     .first_round = round,
                     .end_round = static_cast<uint32_t>(round + rounds),
                     .purpose = purpose,
                     .exclusive = exclusive,
                     .whole = whole,
                     .agent = agent,
                     .attempt = attempt,
                     .losses = begin == 0 ? losses : 0});
    begin += rounds * columns;
  }
  return parts;
}

void Costs::Assume(std::vector<float> seconds) {
  seconds_ = std::move(seconds);
  uint64_t known = 0;
  for (const float it : seconds_) {
    if (it > 0) Blend(mean_, known, seconds_.size(), it);
  }
}

void Costs::Learn(uint32_t test, double seconds) {
  if (seconds_.size() <= test) seconds_.resize(test + 1);
  float& known = seconds_[test];
  known = static_cast<float>(known > 0 ? 0.7 * known + 0.3 * seconds : seconds);
  Blend(mean_, learnt_, 1'000, seconds);
}

void Costs::LearnStartUp(double seconds) {
  Blend(start_up_, start_ups_, 8, seconds);
}

double Costs::Of(uint32_t test) const {
  return test < seconds_.size() && seconds_[test] > 0 ? seconds_[test] : mean_;
}

void Backlog::Add(Strip strip) {
  size_ += strip.size();
  strips_.push_back(std::move(strip));
}

void Backlog::Return(std::vector<Strip> strips) {
  for (Strip& strip : strips | std::views::reverse) {
    size_ += strip.size();
    strips_.push_front(std::move(strip));
  }
}

void Backlog::Clear() { *this = {}; }

const Strip* Backlog::Next(uint64_t agent) const {
  const auto next = std::ranges::find_if(strips_, OpenTo(agent));
  return next == strips_.end() ? nullptr : &*next;
}

void Backlog::DropPinned(const std::function<bool(uint64_t)>& gone) {
  std::erase_if(strips_, [&](const Strip& strip) {
    if (strip.agent == 0 || !gone(strip.agent)) return false;
    size_ -= strip.size();
    return true;
  });
}

Backlog::Shard Backlog::Cut(const Costs& costs, uint32_t slots,
                            uint64_t agent) {
  const auto next = std::ranges::find_if(strips_, OpenTo(agent));
  Strip whole = std::move(*next);
  strips_.erase(next);
  const auto pairs = static_cast<double>(size_);
  size_ -= whole.size();
  const double start_up = costs.start_up();
  if (whole.listing) return {std::move(whole), start_up};

  const double left =
      pairs *
      (costs.mean() + start_up / static_cast<double>(whole.items.size()));
  const double shortest = std::max(kShortestShardSeconds, 3 * start_up);
  const double share = std::min(left / (2.0 * std::max(slots, 1U)),
                                std::max(kLongestShardSeconds, 10 * start_up));
  // As many tests as fit; then, if that is all of them, as many rounds.
  uint64_t count = 0;
  double round = start_up;
  while (count < whole.items.size() &&
         (count == 0 || whole.whole ||
          round + costs.Of(whole.items[count]) <= std::max(share, shortest))) {
    round += costs.Of(whole.items[count++]);
  }
  double rounds = 1;
  if (count == whole.items.size()) {
    rounds = std::clamp(
        std::max(share, kShortestShardSeconds) / std::max(round, 1e-5), 1.0,
        static_cast<double>(whole.end_round - whole.first_round));
    // Whatever the estimates say, the other slots get their part.
    rounds = std::min(rounds, std::ceil(pairs / static_cast<double>(count) /
                                        std::max(slots, 1U)));
    count *= static_cast<uint64_t>(rounds);
  }
  Return(whole.Slice(count, whole.size()));
  return {std::move(whole.Slice(0, count).front()), round * rounds};
}

}  // namespace reprise
