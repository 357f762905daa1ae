#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "proto/pytest.pb.h"

namespace reprise {

// Modules for a process to import before it forks.
struct Preload {
  std::vector<std::string> libraries;
  // The top-level names that those must not ask for.
  std::vector<std::string> own_modules;

  void AddTo(pb::PytestRequest& request) const;
};

// Learns which outside libraries each step of a round imports, and plans how
// far up the stack of processes each can be imported instead, so that more runs
// share it. An import moves only if the arms agree in all imports up to it, it
// is not bound to its place, and its tests have run in each arm with nothing
// moved.
class Libraries {
 public:
  // The subject is a folder, a file or a test's name.
  enum class Step { kSession, kFile, kTest };
  void Note(Step step, const std::string& subject, uint32_t arm,
            const pb::PytestReply& reply);

  // From now on nothing moves for the file's tests.
  void Exclude(const std::string& file) { excluded_.insert(file); }

  struct Plan {
    Preload interpreter;
    std::map<std::string, Preload> sessions;  // By folder.
    std::map<std::string, Preload> files;
    // The files whose tests get a library earlier than their project asks.
    std::set<std::string> reordered;
  };
  Plan PlanFor(std::span<const pb::Test* const> tests) const;

  // Takes the imports that all arms make out of the times of the arm's latest
  // run, so that they are the same whether or not those were moved.
  void Discount(const pb::Test& test, pb::Run& run) const;

 private:
  using Names = std::vector<std::string>;
  struct Seen {
    Names first;  // All that the first arm imported.
    bool agreed = true;
    // As far as the arms agree and no import is bound.
    Names names;
    bool whole = true;
    std::map<uint32_t, std::vector<pb::PytestReply::Library>> latest;
  };

  const Seen* Find(Step step, const std::string& subject,
                   const std::set<uint32_t>& arms) const;
  // Empty if that would not pay.
  Preload Moving(Names names) const;

  std::map<std::pair<Step, std::string>, Seen> seen_;
  std::map<std::string, double> seconds_;
  std::set<std::string> own_modules_;
  std::set<std::string> excluded_;
};

}  // namespace reprise
