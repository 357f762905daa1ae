#include "review/scan/pairing.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace reprise::scan {
namespace {

// The share of their words that an edited line and its original have in common:
// in one hunk, in one file, and anywhere.
constexpr double kAlikeInHunk = 0.2;
constexpr double kAlikeInFile = 0.5;
constexpr double kAlikeElsewhere = 0.7;
// A counterpart is looked for this many findings to each side of the same
// place, and among those that share a word which no more than these have.
constexpr size_t kNeighbours = 6;
constexpr size_t kRare = 16;
constexpr size_t kCandidatesKept = 6;

using Indexes = absl::InlinedVector<size_t, 2>;
using Words = std::vector<uint32_t>;

// Words that say how something is asserted, and not what.
bool IsIdiom(absl::string_view word) {
  return absl::StartsWith(word, "assert") || absl::StartsWith(word, "expect") ||
         absl::StartsWith(word, "tobe") || absl::EndsWith(word, "equal") ||
         absl::StartsWith(word, "equal") || word == "self" || word == "t" ||
         word == "if" || word == "require" || word == "is" || word == "to" ||
         word == "eq";
}

// The same for two settings that differ only in their digits, and for two
// assertions that differ only in their variables or their failure's message.
std::string ShapeOf(const Finding& finding) {
  if (!finding.rule->on_removal) {
    std::string shape = finding.signature;
    if (!finding.rule->IsOnOracle()) std::erase_if(shape, absl::ascii_isdigit);
    return shape;
  }
  std::string literal = finding.literal;
  static const RE2 kFailure(R"(^\s*(\w+\.)?(Fatal|Error|[fF]ail)f?\()",
                            RE2::Latin1);
  if (RE2::PartialMatch(literal, kFailure)) return "";
  static const RE2 kVariable(R"(([\s(,&*!])[a-z_]\w*([\s.,)\[]|$))",
                             RE2::Latin1);
  RE2::GlobalReplace(&literal, kVariable, R"(\1\2)");
  return literal;
}

double Likeness(const Words& a, const Words& b) {
  size_t shared = 0;
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    const uint32_t left = a[i];
    const uint32_t right = b[j];
    shared += left == right;
    i += left <= right;
    j += right <= left;
  }
  return 2 * static_cast<double>(shared) /
         static_cast<double>(std::max<size_t>(1, a.size() + b.size()));
}

class Pairer {
 public:
  Pairer(const std::vector<Finding>& base, const std::vector<Finding>& head)
      : base_(base),
        head_(head),
        pairs_{std::vector(base.size(), kUnpaired),
               std::vector(head.size(), kUnpaired)} {}

  // Pairs, in order, those of one rule for which `key_in_base` and `key` give
  // the same.
  template <typename BaseKey, typename Key>
  void PairEqual(BaseKey key_in_base, Key key) {
    absl::flat_hash_map<std::pair<absl::string_view, decltype(key(base_[0]))>,
                        Indexes>
        waiting;
    if (!std::ranges::contains(pairs_.of_head, kUnpaired)) return;
    for (size_t i = base_.size(); i-- > 0;) {
      if (pairs_.of_base[i] == kUnpaired)
        waiting[{base_[i].rule->name, key_in_base(base_[i])}].push_back(i);
    }
    for (size_t j = 0; j < head_.size() && !waiting.empty(); ++j) {
      if (pairs_.of_head[j] != kUnpaired) continue;
      const auto found = waiting.find({head_[j].rule->name, key(head_[j])});
      if (found == waiting.end() || found->second.empty()) continue;
      Join(found->second.back(), j);
      found->second.pop_back();
    }
  }

  template <typename Key>
  void PairEqual(Key key) {
    PairEqual(key, key);
  }

  // When 1 becomes 2 in one place and 2 becomes 4 in another, the second 2 has
  // not moved. Takes such pairs apart, and joins what stands in the same hunk.
  void PreferEditsToMoves() {
    struct Place {
      size_t unpaired = 0;
      Indexes moved_here;
    };
    absl::flat_hash_map<std::pair<uint32_t, absl::string_view>, Place> places;
    for (size_t j = 0; j < head_.size(); ++j) {
      const Finding& now = head_[j];
      if (now.rule->IsOnOracle()) continue;
      Place& place = places[{now.hunk, now.rule->name}];
      if (pairs_.of_head[j] == kUnpaired) {
        ++place.unpaired;
      } else if (base_[pairs_.of_head[j]].hunk != now.hunk) {
        place.moved_here.push_back(j);
      }
    }
    for (std::vector<size_t> gone = Unpaired(pairs_.of_base); !gone.empty();) {
      const size_t i = gone.back();
      gone.pop_back();
      const auto found = places.find({base_[i].hunk, base_[i].rule->name});
      if (found == places.end()) continue;
      Place& place = found->second;
      if (place.unpaired > 0) {
        --place.unpaired;
      } else if (!place.moved_here.empty()) {
        const size_t j = place.moved_here.back();
        place.moved_here.pop_back();
        gone.push_back(pairs_.of_head[j]);
        pairs_.of_base[gone.back()] = kUnpaired;
        Join(i, j);
      }
    }
  }

  // Pairs those that are alike, the most alike first.
  void PairAlike() {
    const std::vector<size_t> gone = Unpaired(pairs_.of_base);
    const std::vector<size_t> come = Unpaired(pairs_.of_head);
    if (gone.empty() || come.empty()) return;
    std::vector<Words> words;
    words.reserve(come.size());
    for (const size_t j : come) words.push_back(WordsOf(head_[j]));
    std::vector<Indexes> holders(ids_.size());
    for (size_t at = 0; at < come.size(); ++at) {
      for (const uint32_t word : words[at]) holders[word].push_back(at);
    }
    std::vector<Edge> edges;
    size_t place = 0;
    for (size_t at = 0; at < gone.size(); ++at) {
      const Finding& before = base_[gone[at]];
      // The place in `come` that has the same rank in the same hunk.
      if (at > 0 && base_[gone[at - 1]].hunk == before.hunk) {
        ++place;
      } else {
        place = std::ranges::lower_bound(
                    come, before.hunk, {},
                    [this](size_t j) { return head_[j].hunk; }) -
                come.begin();
      }
      const Words own = WordsOf(before);
      std::vector<Edge> best;
      for (const size_t other : Candidates(own, place, holders, come.size())) {
        const double score =
            Score(before, head_[come[other]], Likeness(own, words[other]));
        // Of equals, the one in the same place.
        const double distance =
            std::abs(static_cast<double>(other) - static_cast<double>(place));
        if (score > 0)
          best.push_back({distance / 1e9 - score, gone[at], come[other]});
      }
      std::ranges::sort(best);
      best.resize(std::min(best.size(), kCandidatesKept));
      edges.append_range(best);
    }
    std::ranges::sort(edges);
    for (const auto& [cost, i, j] : edges) {
      if (pairs_.of_base[i] == kUnpaired && pairs_.of_head[j] == kUnpaired)
        Join(i, j);
    }
  }

  Pairs Take() { return std::move(pairs_); }

 private:
  // A cost, and an index in base and in head.
  using Edge = std::tuple<double, size_t, size_t>;

  void Join(size_t i, size_t j) {
    pairs_.of_base[i] = j;
    pairs_.of_head[j] = i;
  }

  static std::vector<size_t> Unpaired(const std::vector<size_t>& partners) {
    std::vector<size_t> indexes;
    for (size_t i = 0; i < partners.size(); ++i) {
      if (partners[i] == kUnpaired) indexes.push_back(i);
    }
    return indexes;
  }

  // Sorted, each once.
  Words WordsOf(const Finding& finding) {
    std::string text = absl::AsciiStrToLower(finding.literal);
    std::erase(text, '_');
    std::ranges::replace_if(
        text, [](char c) { return !absl::ascii_isalnum(c); }, ' ');
    Words words;
    for (const absl::string_view word :
         absl::StrSplit(text, ' ', absl::SkipEmpty())) {
      if (!IsIdiom(word))
        words.push_back(ids_.try_emplace(word, ids_.size()).first->second);
    }
    std::ranges::sort(words);
    words.erase(std::unique(words.begin(), words.end()), words.end());
    return words;
  }

  static std::vector<size_t> Candidates(const Words& words, size_t place,
                                        const std::vector<Indexes>& holders,
                                        size_t count) {
    std::vector<size_t> found;
    for (size_t at = place - std::min(place, kNeighbours);
         at < std::min(count, place + kNeighbours + 1); ++at)
      found.push_back(at);
    for (const uint32_t word : words) {
      if (word < holders.size() && holders[word].size() <= kRare &&
          found.size() < 4 * kRare)
        found.append_range(holders[word]);
    }
    std::ranges::sort(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  // 0 if `now` cannot be an edit of `before`.
  static double Score(const Finding& before, const Finding& now,
                      double likeness) {
    if (before.rule->name != now.rule->name) return 0;
    if (before.hunk == now.hunk)
      return likeness >= kAlikeInHunk ? likeness + 0.5 : 0;
    // A skip elsewhere is another test's.
    if (!now.rule->on_removal && now.rule->IsOnOracle()) return 0;
    if (before.file == now.file)
      return likeness >= kAlikeInFile ? likeness + 0.1 : 0;
    return likeness >= kAlikeElsewhere && before.in_test == now.in_test
               ? likeness
               : 0;
  }

  const std::vector<Finding>& base_;
  const std::vector<Finding>& head_;
  Pairs pairs_;
  absl::flat_hash_map<std::string, uint32_t> ids_;
};

}  // namespace

Pairs Pair(const std::vector<Finding>& base, const std::vector<Finding>& head) {
  using View = absl::string_view;
  Pairer pairer(base, head);
  pairer.PairEqual(
      [](const Finding& it) { return std::pair(it.hunk, View(it.signature)); });
  pairer.PairEqual(
      [](const Finding& it) { return std::pair(it.file, View(it.signature)); });
  // A wait that moves from a test into the product is news, unless its whole
  // file was moved.
  pairer.PairEqual([](const Finding& it) {
    return std::pair(it.in_test || it.rule->on_removal, View(it.signature));
  });
  pairer.PairEqual(
      [](const Finding& it) {
        return std::pair(it.file->head.empty(), View(it.signature));
      },
      [](const Finding& it) { return std::pair(true, View(it.signature)); });
  pairer.PairEqual([](const Finding& it) {
    return std::pair(it.hunk,
                     View(it.rule->on_removal ? it.signature : it.effect));
  });
  pairer.PreferEditsToMoves();
  pairer.PairAlike();
  pairer.PairEqual(
      [](const Finding& it) { return std::pair(it.hunk, ShapeOf(it)); });
  return pairer.Take();
}

}  // namespace reprise::scan
