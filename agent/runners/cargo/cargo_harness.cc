#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/runners/cargo/cargo_output.h"
#include "agent/runners/suite/harnesses.h"
#include "common/base/status.h"
#include "common/config/suite.h"

namespace reprise {
namespace {

using Case = pb::TestCase;

// A test is "ROOT_FILE::module::name", and its handle is what follows the file.
// A target with a harness of its own is one test, with no handle.
class CargoHarness : public Harness {
 public:
  using Harness::Harness;

  absl::Status Load(uint32_t arm) override {
    if (targets_.contains(arm)) return absl::OkStatus();
    std::map<std::string, Target>& targets = targets_[arm];
    const auto read = [&](const char* name) {
      return ReadFile(products(arm) / name).value_or("");
    };
    const std::string lines = read("messages");
    if (lines.empty()) return absl::OkStatus();
    pb::CargoMetadata metadata;
    RETURN_IF_ERROR(ParseJson(read("metadata"), metadata));
    std::map<std::string, Environment> variables;  // By package.
    for (const auto& package : metadata.packages()) {
      variables[package.id()] = {{"CARGO_PKG_NAME", package.name()},
                                 {"CARGO_PKG_VERSION", package.version()}};
    }
    std::string libraries(absl::StripAsciiWhitespace(read("libraries")));
    for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
      // Most lines are about dependencies, and a macro may print others.
      if (!absl::StrContains(line, R"("executable":")") &&
          !absl::StrContains(line, R"("build-script-executed")")) {
        continue;
      }
      pb::CargoMessage message;
      RETURN_IF_ERROR(ParseJson(std::string(line), message));
      Environment& own = variables[message.package_id()];
      if (message.profile().test()) {
        targets[FromRoot(arm, message.target().src_path())] = {
            message.executable(),
            FromRoot(arm, Path(message.manifest_path()).parent_path()),
            message.package_id()};
      } else if (!message.executable().empty()) {
        own["CARGO_BIN_EXE_" + message.target().name()] = message.executable();
      } else {
        AddBuildScript(message, products(arm), own, libraries);
      }
    }
    for (auto& [file, target] : targets) {
      target.variables = variables[target.package];
      target.libraries =
          absl::StrCat(target.binary.parent_path().string(), ":", libraries);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Found> List(const TestChoice& choice, uint32_t arm) override {
    static const RE2 kCount(R"(\d+ tests?, \d+ benchmarks?)");
    Found found{.lack = Lacks(arm, "Cargo.toml")};
    for (const auto& [file, target] : targets_.at(arm)) {
      if (file.empty() || !choice.MayHaveUnder(file, number())) continue;
      Launch launch = LaunchOf(target, arm, {});
      launch.arguments.emplace_back("--list");
      ASSIGN_OR_RETURN(const Ended ended,
                       Execute(std::move(launch), arm, {timeout(), "", true}));
      bool listed = false;
      for (absl::string_view line : ended.lines) {
        listed |= RE2::FullMatch(std::string(line), kCount);
        if (!absl::ConsumeSuffix(&line, ": test")) continue;
        found.tests.push_back(
            NewTest(absl::StrCat(file, "::", line), file, line));
        listed = true;
      }
      if (ended.Clean() && !listed) found.tests.push_back(NewTest(file, file));
      if (!ended.Clean() || !listed)
        found.unlisted.push_back(NewTest(file, file));
    }
    return found;
  }

  absl::StatusOr<pb::Run> Run(const pb::Test& test, uint32_t arm,
                              const Round& round) override {
    const auto target = targets_.at(arm).find(test.file());
    if (target == targets_.at(arm).end()) return NotFound(test);
    Launch launch = LaunchOf(target->second, arm, round);
    if (!test.handle().empty()) {
      launch.arguments.insert(
          launch.arguments.end(),
          {"--exact", test.handle(), "--nocapture", "--color=never"});
      // It spares the binary a look at its cgroup's quota.
      launch.environment.try_emplace("RUST_TEST_THREADS", "1");
    }
    ASSIGN_OR_RETURN(const Ended ended, Execute(std::move(launch), arm,
                                                {timeout(), kCargoSummary}));
    std::optional<Case> word =
        ReadCargoWord(ended.lines, ended.completion.output.text);
    if (test.handle().empty() && ended.Clean())
      word = NewCase(Case::PASSED, "");
    return Conclude(ended, arm, word,
                    !word && (test.handle().empty() ||
                              absl::StrContains(ended.completion.output.text,
                                                "running 1 test")));
  }

 private:
  struct Target {
    Path binary;
    std::string folder;  // Of its package.
    std::string package;
    Environment variables;
    std::string libraries;
  };

  static void AddBuildScript(const pb::CargoMessage& message, const Path& build,
                             Environment& variables, std::string& libraries) {
    variables["OUT_DIR"] = message.out_dir();
    for (const auto& pair : message.env()) {
      if (pair.values_size() == 2)
        variables[pair.values(0).string_value()] =
            pair.values(1).string_value();
    }
    for (const std::string& linked : message.linked_paths()) {
      const std::string path = linked.substr(linked.find('=') + 1);
      if (IsWithin(path, build.string()))
        absl::StrAppend(&libraries, ":", path);
    }
  }

  // As `cargo test` would start it.
  Launch LaunchOf(const Target& target, uint32_t arm,
                  const Round& round) const {
    Launch launch = NewLaunch(arm, round);
    launch.directory = stage(arm).root();
    if (target.folder != ".") launch.directory /= target.folder;
    launch.arguments = SuiteWords(suite(), "test_args");
    launch.arguments.insert(launch.arguments.begin(), target.binary);
    Environment& environment = launch.environment;
    for (const auto& [name, value] : target.variables)
      environment[name] = value;
    environment["CARGO_MANIFEST_DIR"] = launch.directory;
    environment["CARGO_MANIFEST_PATH"] = launch.directory / "Cargo.toml";
    environment["CARGO"] = "cargo";
    std::string& search = environment["LD_LIBRARY_PATH"];
    search = absl::StrCat(target.libraries, search.empty() ? "" : ":", search);
    return launch;
  }

  // By arm and root file.
  std::map<uint32_t, std::map<std::string, Target>> targets_;
};

}  // namespace

std::unique_ptr<Harness> MakeCargoHarness(Workspace& workspace,
                                          uint32_t suite) {
  return std::make_unique<CargoHarness>(workspace, suite);
}

}  // namespace reprise
