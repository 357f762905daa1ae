#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "proto/pytest.pb.h"

namespace reprise {

// Learns which outside libraries each step of a round imports, and plans how
// far up the stack of processes each can be imported instead, so that more runs
// share it. An import moves only if every arm makes it, it brings in none of
// the project's code, and the project has not changed the environment, the path
// or the directory, or started a thread or process, before it. Nothing moves
// for a test until it has run in each arm with nothing moved.
class Libraries {
 public:
  using Names = std::vector<std::string>;
  using Imports = google::protobuf::RepeatedPtrField<pb::PytestReply::Library>;

  // The subject of the first two is a folder.
  enum class Step { kPlugins, kSession, kFile, kTest };
  void Note(Step step, const std::string& subject, uint32_t arm,
            const Imports& imports);

  // From now on nothing moves for the file's tests.
  void Exclude(const std::string& file) { excluded_.insert(file); }

  struct Plan {
    Names interpreter;
    std::map<std::string, Names> sessions;  // By folder.
    std::map<std::string, Names> files;
    // The files whose tests get a library earlier than their project asks.
    std::set<std::string> reordered;
  };
  Plan PlanFor(std::span<const pb::Test* const> tests) const;

  // Takes the imports that all arms make out of the times of the arm's latest
  // run, so that they are the same whether or not those were moved.
  void Discount(const pb::Test& test, pb::Run& run) const;

 private:
  struct Seen {
    // As far as the arms agree and no import is bound.
    Names names;
    bool whole = true;
    std::map<uint32_t, Imports> latest;
  };

  const Seen* Find(Step step, const std::string& subject,
                   const std::set<uint32_t>& arms) const;
  bool Pays(const Names& names) const;

  std::map<std::pair<Step, std::string>, Seen> seen_;
  std::map<std::string, double> seconds_;
  std::set<std::string> excluded_;
};

}  // namespace reprise
