#include "agent/runners/pytest/libraries.h"

#include <algorithm>

#include "common/base/selector.h"

namespace reprise {
namespace {

using Names = Libraries::Names;

// Imports that take less stay where the project has them.
constexpr double kWorthMovingSeconds = 0.04;

// Counts in how many lists each name is, and keeps their order.
class Census {
 public:
  void Add(const Names& names) {
    ++lists_;
    std::set<std::string> counted;
    for (const std::string& name : names) {
      if (counted.insert(name).second && ++counts_[name] == 1)
        order_.push_back(name);
    }
  }

  // The names that at least this share of the lists have.
  Names With(double share) const {
    Names names = order_;
    std::erase_if(names, [&](const std::string& name) {
      return counts_.at(name) < share * lists_;
    });
    return names;
  }

 private:
  Names order_;
  std::map<std::string, int> counts_;
  int lists_ = 0;
};

Names Joined(Names first, const Names& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

void Libraries::Note(Step step, const std::string& subject, uint32_t arm,
                     const Imports& imports) {
  Seen& seen = seen_[{step, subject}];
  if (!seen.latest.contains(arm)) {
    Names names;
    for (const pb::PytestReply::Library& library : imports) {
      seen.whole &= !library.bound();
      if (library.bound()) break;
      names.push_back(library.name());
      seconds_.try_emplace(library.name(), library.wall_seconds());
    }
    if (!seen.latest.empty() && names != seen.names) {
      seen.whole = false;
      names.erase(std::ranges::mismatch(names, seen.names).in1, names.end());
    }
    seen.names = std::move(names);
  }
  seen.latest[arm] = imports;
}

// Null unless it has been seen in all of `arms`.
const Libraries::Seen* Libraries::Find(Step step, const std::string& subject,
                                       const std::set<uint32_t>& arms) const {
  const auto found = seen_.find({step, subject});
  return found != seen_.end() &&
                 std::ranges::all_of(
                     arms,
                     [&](uint32_t arm) {
                       return found->second.latest.contains(arm);
                     })
             ? &found->second
             : nullptr;
}

bool Libraries::Pays(const Names& names) const {
  double seconds = 0;
  for (const std::string& name : names) seconds += seconds_.at(name);
  return seconds >= kWorthMovingSeconds;
}

Libraries::Plan Libraries::PlanFor(
    std::span<const pb::Test* const> tests) const {
  struct Group {
    std::set<uint32_t> arms;
    Census below;
    bool known = true;  // All below it has run plainly.
    bool whole = true;  // All imports below it can move.
  };
  std::map<std::string, Group> files;
  for (const pb::Test* test : tests) {
    Group& file = files[test->file()];
    const std::set<uint32_t> arms(test->arms().begin(), test->arms().end());
    file.arms.insert(arms.begin(), arms.end());
    const Seen* seen = Find(Step::kTest, test->name(), arms);
    file.known &= seen != nullptr && !excluded_.contains(test->file());
    file.whole &= file.known && seen->whole;
    if (file.whole) file.below.Add(seen->names);
  }

  Plan plan;
  std::map<std::string, Group> folders;
  for (const auto& [path, file] : files) {
    Group& folder = folders[std::string(FolderOf(path))];
    folder.arms.insert(file.arms.begin(), file.arms.end());
    Names& lazy = plan.files[path];
    if (file.whole && Pays(file.below.With(0))) lazy = file.below.With(0);
    const Seen* seen = Find(Step::kFile, path, file.arms);
    folder.known &= file.known && seen != nullptr;
    // A test whose imports cannot move may need one that another file makes.
    folder.whole &=
        folder.known && seen->whole && (file.whole || files.size() == 1);
    if (folder.whole) folder.below.Add(Joined(seen->names, lazy));
  }

  Census of_plugins;
  Census of_sessions;
  for (const auto& [path, folder] : folders) {
    Names& common = plan.sessions[path];
    if (folder.whole && Pays(folder.below.With(0.5)))
      common = folder.below.With(0.5);
    const Seen* plugins = Find(Step::kPlugins, path, folder.arms);
    const Seen* session = Find(Step::kSession, path, folder.arms);
    of_plugins.Add(plugins ? plugins->names : Names());
    const bool open = folder.known && session && plugins && plugins->whole;
    of_sessions.Add(
        open ? Joined(session->names, session->whole ? common : Names())
             : Names());
  }
  const Names shared =
      Pays(of_sessions.With(1)) ? of_sessions.With(1) : Names();
  plan.interpreter = Joined(of_plugins.With(1), shared);
  for (const auto& [path, lazy] : plan.files) {
    if (!lazy.empty() || !shared.empty() ||
        !plan.sessions[std::string(FolderOf(path))].empty())
      plan.reordered.insert(path);
  }
  return plan;
}

void Libraries::Discount(const pb::Test& test, pb::Run& run) const {
  // What is left of `wall` and `cpu` seconds.
  const auto without = [&](Step step, const std::string& subject,
                           std::pair<double, double> time) {
    const Seen* seen = Find(step, subject, {run.arm()});
    if (seen == nullptr) return time;
    for (const pb::PytestReply::Library& library : seen->latest.at(run.arm())) {
      if (!library.timed() ||
          std::ranges::count(seen->names, library.name()) == 0)
        continue;
      time = {std::max(0.0, time.first - library.wall_seconds()),
              std::max(0.0, time.second - library.cpu_seconds())};
    }
    return time;
  };
  const auto own = without(Step::kTest, test.name(),
                           {run.wall_seconds(), run.cpu_seconds()});
  run.set_wall_seconds(own.first);
  run.set_cpu_seconds(own.second);
  const auto imports =
      without(Step::kFile, test.file(),
              without(Step::kSession, std::string(FolderOf(test.file())),
                      {run.import_wall_seconds(), run.import_cpu_seconds()}));
  run.set_import_wall_seconds(imports.first);
  run.set_import_cpu_seconds(imports.second);
}

}  // namespace reprise
