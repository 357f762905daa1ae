#include "review/budget/lost_names.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "review/surface/snapshot.h"
#include "review/surface/surface.h"

namespace reprise {
namespace {

using Words = absl::flat_hash_set<std::string>;

bool IsPython(const std::string& file) { return absl::EndsWith(file, ".py"); }

// Files that merely lie among the tests may be broken on purpose.
bool MustParse(const std::string& file) {
  return !IsTestCode(file) || IsTestCode(file.substr(file.rfind('/') + 1));
}

std::string TopOf(const std::string& dotted) {
  return dotted.substr(0, dotted.find('.'));
}

// Finds the modules that may have lost a name, by the text of the others and
// without reading them all as Python. It errs toward too many.
class Suspects {
 public:
  explicit Suspects(Modules& base) : base_(base) {}

  const std::set<std::string>& files() const { return files_; }

  // `now` is null for a module that is gone.
  void AddChanged(const std::string& file, const Outline* now) {
    const Outline& old = base_.outline(file);
    if (&old == now) return;
    files_.insert(file);
    bool lost = now == nullptr || old.stars != now->stars ||
                old.all != now->all || old.all_of != now->all_of ||
                old.has_whole_all != now->has_whole_all ||
                old.forwards != now->forwards;
    if (lost) {
      for (const std::string& name : StarNames(base_, file))
        names_.insert(name);
    }
    for (const auto& [name, bindings] : old.bindings) {
      if (now != nullptr && (bindings.front().kind == Binding::kImport ||
                             (now->bindings.contains(name) &&
                              now->bindings.at(name) == bindings)))
        continue;
      names_.insert(TopOf(name));
      lost = true;
    }
    if (now == nullptr) names_.insert(ModuleName(file));
    if (lost) modules_.insert(ModuleName(file));
  }

  absl::Status Spread(const Side& side) {
    if (modules_.empty()) return absl::OkStatus();
    for (size_t known = 0; known != names_.size() + modules_.size();) {
      known = names_.size() + modules_.size();
      std::vector<std::string> readers;
      for (const auto& [file, oid] : side.files()) {
        if (!IsPython(file) || IsTestCode(file)) continue;
        if (!texts_.contains(file)) {
          ASSIGN_OR_RETURN(texts_[file], side.Read(file));
        }
        if (MayImport(texts_.at(file))) readers.push_back(file);
      }
      RETURN_IF_ERROR(base_.Load(readers));
      for (const std::string& file : readers) AddReader(file);
    }
    return absl::OkStatus();
  }

 private:
  static std::string ModuleName(const std::string& file) {
    const std::string stem = StemOf(file);
    return stem.substr(stem.rfind('/') + 1);
  }

  bool MayImport(absl::string_view text) const {
    bool has_module = absl::StrContains(text, ". import");
    bool has_name = absl::StrContains(text, "import *");
    const auto in_word = [](unsigned char c) {
      return absl::ascii_isalnum(c) || c == '_' || c > 127;
    };
    for (const char* at = text.begin(); at != text.end();) {
      const char* start = std::find_if(at, text.end(), in_word);
      at = std::find_if_not(start, text.end(), in_word);
      const absl::string_view word(start, at - start);
      has_module = has_module || modules_.contains(word);
      has_name = has_name || names_.contains(word);
      if (has_module && has_name) return true;
    }
    return false;
  }

  void AddReader(const std::string& file) {
    const Outline& outline = base_.outline(file);
    const auto is_losing = [&](const std::string& module) {
      const auto source = base_.Import(file, module);
      return source && modules_.contains(ModuleName(*source));
    };
    bool touched = std::ranges::any_of(outline.stars, is_losing) ||
                   !outline.forwards.empty();
    for (const auto& [name, bindings] : outline.bindings) {
      for (const Binding& binding : bindings) {
        for (const absl::string_view part :
             absl::StrSplit(binding.target, absl::ByAnyChar(".,"))) {
          if (!names_.contains(part) ||
              (binding.kind == Binding::kFrom && !modules_.contains(part) &&
               !is_losing(binding.module)))
            continue;
          names_.insert(TopOf(name));
          touched = true;
        }
      }
    }
    if (!touched) return;
    files_.insert(file);
    modules_.insert(ModuleName(file));
  }

  Modules& base_;
  std::set<std::string> files_;
  // The names that may be gone, and the last parts of their modules' names.
  Words names_;
  Words modules_;
  std::map<std::string, std::string> texts_;
};

// A member that its own class has lost is not told again for each heir.
void Report(Modules& base, Modules& head, const std::set<std::string>& files,
            pb::BudgetReport& report) {
  std::map<Place, std::pair<Symbol, std::string>> lost;
  for (const std::string& file : files) {
    const std::optional<std::string> now = Successor(head, file);
    for (const Symbol& symbol : PublicSymbols(base, file)) {
      if (const auto why = now ? WhyGone(head, *now, symbol) : "")
        lost[{file, symbol.name}] = {symbol, *why};
    }
  }
  for (const auto& [place, loss] : lost) {
    const auto& [symbol, why] = loss;
    if (symbol.shown_at && (lost.contains(*symbol.shown_at) ||
                            lost.contains({place.file, TopOf(place.name)})))
      continue;
    *report.add_removed_symbols() = MakePublicName(place.file, place.name, why);
  }
}

}  // namespace

absl::Status AddLostNames(const Change& change, const SourceRule& rule,
                          PythonParser& parser, pb::BudgetReport& report) {
  std::vector<std::string> olds;
  std::vector<std::string> news;
  for (const std::string& file : change.paths) {
    if (!IsPython(file) || rule.exclude.Match(file)) continue;
    if (change.base.Has(file) && !IsTestCode(file)) olds.push_back(file);
    if (change.head.Has(file) && MustParse(file)) news.push_back(file);
  }
  Modules base(change.base.sources(), parser);
  Modules head(change.head.sources(), parser, &base);
  RETURN_IF_ERROR(head.Load(news));
  for (const std::string& file : news) {
    if (const SyntaxFault& fault = head.outline(file).fault; fault.line > 0)
      return SyntaxProblem(file, fault, change.head.label());
  }
  RETURN_IF_ERROR(base.Load(olds));
  Suspects suspects(base);
  for (const std::string& file : olds) {
    const std::optional<std::string> now = Successor(head, file);
    const SyntaxFault& fault = base.outline(file).fault;
    if (fault.line == 0) {
      suspects.AddChanged(file, now ? &head.outline(*now) : nullptr);
    } else if (now) {
      report.add_notes(absl::StrCat(
          ValidUtf8(file), " could not be imported before, as line ",
          fault.line, " had a syntax error. So it had no names to lose."));
    } else if (IsPublicModule(file)) {
      return SyntaxProblem(file, fault, change.base.label());
    }
  }
  RETURN_IF_ERROR(suspects.Spread(change.base));
  std::set<std::string> files = suspects.files();
  std::erase_if(files, [&](const std::string& file) {
    return !IsPublicModule(file) || rule.exclude.Match(file);
  });
  Report(base, head, files, report);
  RETURN_IF_ERROR(base.status());
  return head.status();
}

}  // namespace reprise
