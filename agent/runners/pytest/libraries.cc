#include "agent/runners/pytest/libraries.h"

#include <algorithm>

#include "common/base/selector.h"

namespace reprise {
namespace {

using Names = std::vector<std::string>;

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
  first.append_range(second);
  return first;
}

}  // namespace

void Preload::AddTo(pb::PytestRequest& request) const {
  request.mutable_libraries()->Add(libraries.begin(), libraries.end());
  request.mutable_own_modules()->Add(own_modules.begin(), own_modules.end());
}

void Libraries::Note(Step step, const std::string& subject, uint32_t arm,
                     const pb::PytestReply& reply) {
  Seen& seen = seen_[{step, subject}];
  if (!seen.latest.contains(arm)) {
    own_modules_.insert_range(reply.own_modules());
    Names all;
    Names free;
    for (const pb::PytestReply::Library& library : reply.libraries()) {
      if (!library.bound() && free.size() == all.size())
        free.push_back(library.name());
      all.push_back(library.name());
      seconds_.try_emplace(library.name(), library.wall_seconds());
    }
    if (seen.latest.empty()) seen = {.first = all, .names = free};
    seen.agreed &= all == seen.first;
    seen.whole &= seen.agreed && free == all;
    seen.names.erase(std::ranges::mismatch(seen.names, free).in1,
                     seen.names.end());
  }
  seen.latest[arm].assign_range(reply.libraries());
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

Preload Libraries::Moving(Names names) const {
  double seconds = 0;
  for (const std::string& name : names) seconds += seconds_.at(name);
  if (seconds < kWorthMovingSeconds) return {};
  return {std::move(names), {own_modules_.begin(), own_modules_.end()}};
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
    file.arms.insert_range(arms);
    const Seen* seen = Find(Step::kTest, test->name(), arms);
    file.known &= seen != nullptr && !excluded_.contains(test->file());
    file.whole &= file.known && seen->whole;
    if (file.whole) file.below.Add(seen->names);
  }

  Plan plan;
  std::map<std::string, Group> folders;
  for (const auto& [path, file] : files) {
    const std::string place(FolderOf(path));
    Group& folder = folders[place];
    folder.arms.insert_range(file.arms);
    const Seen* session = Find(Step::kSession, place, file.arms);
    const Seen* seen = Find(Step::kFile, path, file.arms);
    const bool known = file.known && session != nullptr && seen != nullptr;
    Preload& lazy = plan.files[path];
    if (known && file.whole && session->agreed && seen->agreed)
      lazy = Moving(file.below.With(0));
    folder.known &= known;
    // A test whose imports cannot move may need one that another file makes.
    folder.whole &= folder.known && session->agreed && seen->whole &&
                    (file.whole || files.size() == 1);
    if (folder.whole) folder.below.Add(Joined(seen->names, lazy.libraries));
  }

  Census sessions;
  for (const auto& [path, folder] : folders) {
    Preload& common = plan.sessions[path];
    if (folder.whole) common = Moving(folder.below.With(0.5));
    const Seen* seen = Find(Step::kSession, path, folder.arms);
    sessions.Add(folder.known ? Joined(seen->names,
                                       seen->whole ? common.libraries : Names())
                              : Names());
  }
  plan.interpreter = Moving(sessions.With(1));
  for (const auto& [path, lazy] : plan.files) {
    if (!lazy.libraries.empty() || !plan.interpreter.libraries.empty() ||
        !plan.sessions[std::string(FolderOf(path))].libraries.empty())
      plan.reordered.insert(path);
  }
  return plan;
}

void Libraries::Discount(const pb::Test& test, pb::Run& run) const {
  const std::set<uint32_t> arms(test.arms().begin(), test.arms().end());
  const auto less = [](double whole, double part) {
    return std::max(0.0, whole - part);
  };
  for (const auto& [step, subject] :
       {std::pair(Step::kSession, std::string(FolderOf(test.file()))),
        {Step::kFile, test.file()},
        {Step::kTest, test.name()}}) {
    const Seen* seen = Find(step, subject, arms);
    if (seen == nullptr) return;
    for (const pb::PytestReply::Library& it : seen->latest.at(run.arm())) {
      if (!it.timed() || !std::ranges::contains(seen->names, it.name()))
        continue;
      if (step == Step::kTest) {
        run.set_wall_seconds(less(run.wall_seconds(), it.wall_seconds()));
        run.set_cpu_seconds(less(run.cpu_seconds(), it.cpu_seconds()));
      } else {
        run.set_import_wall_seconds(
            less(run.import_wall_seconds(), it.wall_seconds()));
        run.set_import_cpu_seconds(
            less(run.import_cpu_seconds(), it.cpu_seconds()));
      }
    }
    // The same import may cost less in an arm that has made more before it.
    if (!seen->agreed) return;
  }
}

}  // namespace reprise
