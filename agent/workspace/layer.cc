#include "agent/workspace/layer.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "agent/workspace/checkout.h"
#include "agent/workspace/toolchains.h"
#include "common/base/cache.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

constexpr double kShellSeconds = 2 * 3600;
constexpr double kPollSeconds = 0.05;
constexpr size_t kLogBytes = 20'000;

class Maker {
 public:
  Maker(Context& context, const Recipe& recipe, Path entry)
      : context_(context), recipe_(recipe), entry_(std::move(entry)) {}

  Path folder() const { return entry_ / "layer"; }
  Path tree() const { return folder() / "in" / context_.TreeName(); }
  Path products() const { return folder() / "products"; }
  bool Ready() const { return Exists(entry_ / "ready"); }

  // The log of this sweep's own failure.
  std::optional<std::string> Failure() const {
    const std::string record = ReadFile(entry_ / "failed").value_or("");
    absl::string_view log = record;
    if (!absl::ConsumePrefix(&log, context_.sweep + "\n")) return std::nullopt;
    return std::string(log);
  }

  absl::Status Make() {
    RETURN_IF_ERROR(RemoveAll(entry_));
    RETURN_IF_ERROR(MakePrivateFolder(tree()));
    RETURN_IF_ERROR(
        Checkout(context_.store).Switch("", recipe_.source.tree(), tree()));
    RETURN_IF_ERROR(
        WriteGitFolder(context_.store, recipe_.source, tree() / ".git"));
    for (const auto& [place, from] : recipe_.copies)
      RETURN_IF_ERROR(CopyAll(from, tree() / place));
    RETURN_IF_ERROR(MakePrivateFolder(products()));
    if (recipe_.python)
      RETURN_IF_ERROR(MakeVirtualEnvironment(*recipe_.python, venv()));

    // The folders above stay out of reach, or one could be made a link that the
    // slot then follows.
    ASSIGN_OR_RETURN(const TempFolder temp, TempFolder::Make(entry_, "tmp-"));
    ASSIGN_OR_RETURN(const Downloads downloads, OpenDownloads(context_));
    ASSIGN_OR_RETURN(const Fd sandbox,
                     context_.Sandbox({.read = recipe_.readable,
                                       .write = {tree(), venv(), products(),
                                                 temp.path(), downloads.folder},
                                       .list = {folder()}}));
    Launch launch{.program = "/bin/sh",
                  .arguments = {"sh", "-c", recipe_.shell},
                  .directory = tree(),
                  .environment = context_.BaseEnvironment(temp.path()),
                  .sandbox = sandbox.get()};
    if (!context_.config.local()) launch.environment["TMPDIR"] = temp.path();
    launch.environment["PWD"] = tree();
    launch.environment["REPRISE_PRODUCTS"] = products();
    launch.environment.erase("PYTHONPATH");
    launch.environment.insert_range(downloads.variables);
    context_.AddNamedVariables(launch.environment);
    if (recipe_.python) {
      Activate({.executable = venv() / "bin/python"}, launch.environment);
      launch.environment["UV_PROJECT_ENVIRONMENT"] = venv();
      launch.environment["UV_PYTHON"] = venv() / "bin/python";
    }
    ASSIGN_OR_RETURN(
        const auto capture,
        Capture::Open({{tree(), "<tree>"}, {products(), "<build>"}}));
    ASSIGN_OR_RETURN(const auto done,
                     context_.supervisor.Complete(std::move(launch), *capture,
                                                  kShellSeconds));
    if (done.exit && done.exit->wait_status == 0) {
      // The mark must not reach the disk before what it vouches for.
      syncfs(Fd(open(entry_.c_str(), O_RDONLY | O_CLOEXEC)).get());
      return ReplaceFile(entry_ / "ready", "");
    }
    RETURN_IF_ERROR(context_.CheckBlame(
        done.exit ? ExitStatus(done.exit->wait_status) : 0, done.output.text));
    RETURN_IF_ERROR(RemoveAll(folder()));
    const std::string how =
        done.exit ? absl::StrCat("ended with status ",
                                 ExitStatus(done.exit->wait_status))
                  : "did not end within " + FormatSeconds(kShellSeconds);
    return ReplaceFile(
        entry_ / "failed",
        absl::StrCat(
            context_.sweep, "\n",
            recipe_.title.empty() ? "`" + recipe_.shell + "`" : recipe_.title,
            " ", how, "\n",
            Abridge(context_.Redact(done.output.text), kLogBytes)));
  }

  absl::StatusOr<Interpreter> Python() const {
    // A line may make an environment of its own where the project expects one.
    const Path own = tree() / ".venv/bin/python";
    Grants grants{.read = recipe_.readable};
    grants.read.push_back(folder());
    ASSIGN_OR_RETURN(const Fd sandbox, context_.Sandbox(grants));
    const Path python = Exists(own) ? own : venv() / "bin/python";
    ASSIGN_OR_RETURN(
        Interpreter described,
        Describe(context_.supervisor, context_.support, python,
                 {.directory = "/",
                  .environment = context_.BaseEnvironment(context_.scratch),
                  .sandbox = sandbox.get()}));
    described.executable = python;
    return described;
  }

 private:
  Path venv() const { return folder() / "venv"; }

  Context& context_;
  const Recipe& recipe_;
  Path entry_;
};

}  // namespace

void Activate(const Interpreter& python, Environment& environment) {
  const Path programs = python.executable.parent_path();
  environment["PATH"] =
      absl::StrCat(programs.string(), ":", environment["PATH"]);
  if (Exists(programs.parent_path() / "pyvenv.cfg")) {
    environment["VIRTUAL_ENV"] = programs.parent_path();
  }
}

absl::StatusOr<Layer> EnsureLayer(Context& context, const Recipe& recipe) {
  const pb::Execution& execution = context.execution;
  const Interpreter python = recipe.python.value_or(Interpreter{});
  const Path entry =
      CacheEntry(context.config.data(), recipe.kind,
                 KeyOf({execution.project(), execution.submitter(),
                        context.TreeName(), recipe.shell, recipe.key,
                        python.executable.string(), python.version}));
  Maker maker(context, recipe, entry);
  while (true) {
    ASSIGN_OR_RETURN(std::optional<Fd> lock, TryShareCacheEntry(entry));
    if (lock && maker.Ready()) {
      Layer layer{.folder = maker.folder(),
                  .tree = maker.tree(),
                  .products = maker.products(),
                  .in_use = *std::move(lock)};
      if (recipe.python) {
        ASSIGN_OR_RETURN(layer.python, maker.Python());
      }
      return layer;
    }
    if (auto failure = maker.Failure(); lock && failure)
      return Layer{.failure = failure};
    lock.reset();
    ASSIGN_OR_RETURN(lock, TryOwnCacheEntry(entry));
    if (!lock) {
      RETURN_IF_ERROR(context.supervisor.Sleep(kPollSeconds));
    } else if (!maker.Ready() && !maker.Failure()) {
      RETURN_IF_ERROR(maker.Make());
    }
  }
}

}  // namespace reprise
