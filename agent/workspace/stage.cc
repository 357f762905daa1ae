#include "agent/workspace/stage.h"

#include <fcntl.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "agent/workspace/build_plan.h"
#include "agent/workspace/dependencies.h"
#include "agent/workspace/scratch.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {

Stage::Stage(Context& context, uint32_t arm)
    : context_(context),
      arm_(context.execution.arms(static_cast<int>(arm))),
      scratch_(context.scratch / absl::StrCat(arm)) {}

absl::StatusOr<std::unique_ptr<Stage>> Stage::Prepare(
    Context& context, uint32_t arm, const std::optional<Interpreter>& python) {
  std::unique_ptr<Stage> stage(new Stage(context, arm));
  stage->python_ = python;
  if (python) {
    stage->readable_ = python->prefixes;
    stage->readable_.append_range(python->sites);
  }
  ASSIGN_OR_RETURN(Worktree::Content content, stage->MakeContent());
  if (stage->build_failure_) return stage;
  const pb::Execution& execution = context.execution;
  const std::string pool = KeyOf({execution.project(), execution.submitter(),
                                  context.TreeName(), stage->arm_.name()});
  ASSIGN_OR_RETURN(stage->worktree_,
                   Worktree::Acquire(context.store, context.config.data(), pool,
                                     context.TreeName(), std::move(content)));
  stage->substitutions_ = {{stage->root(), "<tree>"},
                           {stage->scratch_, "<scratch>"}};
  RETURN_IF_ERROR(MakePrivateFolder(stage->derived()));
  if (!execution.suites().empty() && !stage->layers_.empty()) {
    stage->substitutions_.emplace_back(stage->built_tree(), "<tree>");
    stage->substitutions_.emplace_back(stage->layers_.back().products,
                                       "<build>");
  }
  stage->MakeEnvironment();
  RETURN_IF_ERROR(RemoveAll(stage->scratch_));
  RETURN_IF_ERROR(stage->Reset().status());
  return stage;
}

absl::StatusOr<const Layer*> Stage::AddLayer(Recipe recipe) {
  recipe.python = python_;
  recipe.readable = readable_;
  ASSIGN_OR_RETURN(Layer layer, EnsureLayer(context_, recipe));
  python_ = layer.python;
  readable_.push_back(layer.folder);
  return &layers_.emplace_back(std::move(layer));
}

absl::StatusOr<Worktree::Content> Stage::MakeContent() {
  Worktree::Content content{.source = arm_.source()};
  Dependencies dependencies(context_, content.source.tree());
  if (!arm_.setup().shell().empty()) {
    ASSIGN_OR_RETURN(const Layer* setup,
                     AddLayer({"setup", arm_.setup().inputs(),
                               arm_.setup().shell(), content.source}));
    if (setup->failure && arm_.probe()) {
      build_failure_ = setup->failure;
      return content;
    }
    if (setup->failure) {
      return Problem("the setup of " + arm_.name() + " failed", *setup->failure,
                     "mend it with --setup, or `setup` in reprise.toml",
                     absl::StatusCode::kFailedPrecondition);
    }
    RETURN_IF_ERROR(dependencies.AddFromSetup(setup->tree));
  }
  RETURN_IF_ERROR(dependencies.AddFromCheckout());
  ASSIGN_OR_RETURN(*content.source.mutable_tree(), dependencies.LinkedTree());
  RETURN_IF_ERROR(Build(dependencies.copies(), content));
  return content;
}

absl::Status Stage::Build(std::map<std::string, Path> copies,
                          Worktree::Content& content) {
  Environment named;
  context_.AddNamedVariables(named);
  Environment all = context_.BaseEnvironment(context_.scratch);
  context_.AddNamedVariables(all);
  ASSIGN_OR_RETURN(const BuildPlan plan, PlanBuild(context_, all));
  if (plan.shell.empty() && copies.empty()) return absl::OkStatus();
  std::string inputs = plan.tools;
  for (const auto& [place, from] : copies)
    absl::StrAppend(&inputs, " ", place, " ", Survey(from).Signature());
  const bool fills_tree = plan.fills_tree || !copies.empty();
  ASSIGN_OR_RETURN(
      const Layer* build,
      AddLayer({.kind = "build",
                .key = KeyOf({content.source.SerializeAsString(),
                              arm_.setup().SerializeAsString(),
                              absl::StrJoin(Assignments(named), "\n"), inputs}),
                .shell = plan.shell,
                .source = content.source,
                .copies = std::move(copies),
                .title = plan.title}));
  build_failure_ = build->failure;
  if (build->failure) return CheckDownloads(arm_.name(), *build->failure);
  if (!context_.execution.build().empty()) built_ = build->folder;
  if (fills_tree) content.built = build->tree;
  return absl::OkStatus();
}

void Stage::MakeEnvironment() {
  environment_ = context_.BaseEnvironment(cache());
  for (const char* name : {"TEMP", "TMP", "TMPDIR"})
    environment_[name] = temp();
  environment_["XDG_CACHE_HOME"] = cache();
  environment_["HYPOTHESIS_STORAGE_DIRECTORY"] = scratch_ / "cache/hypothesis";
  context_.AddNamedVariables(environment_);
  for (const pb::Variable& condition : arm_.conditions()) {
    environment_[condition.name()] = condition.value();
  }
  for (auto& [name, value] : environment_) {
    if (name == "PYTHONPATH" || name == "HOME")
      continue;  // Python moves the first itself.
    value = absl::StrJoin(absl::StrSplit(value, ':'), ":",
                          [&](std::string* out, auto part) {
                            *out += Relocate(std::string(part));
                          });
  }
  if (python_ && (!layers_.empty() || !context_.config.local()))
    Activate(*python_, environment_);

  std::string origins = context_.execution.checkout();
  for (const Layer& layer : layers_)
    absl::StrAppend(&origins, "\n", layer.tree.string());
  std::string roots;
  for (const pb::ImportRoot& root : arm_.import_roots()) {
    absl::StrAppend(&roots, root.path(), "\t", root.distribution(), "\t",
                    root.if_installed() ? "1" : "", "\n");
  }
  std::string& path = environment_["PYTHONPATH"];
  path = absl::StrCat(context_.support.string(), path.empty() ? "" : ":", path);
  environment_["PWD"] = directory();
  environment_["REPRISE_BUILT"] = built_;
  environment_["REPRISE_CACHE"] = cache();
  environment_["REPRISE_ORIGINS"] = origins;
  environment_["REPRISE_ROOTS"] = roots;
  environment_["REPRISE_SLOT"] = absl::StrCat(context_.config.number());
  environment_["REPRISE_TREE"] = root();
}

Path Stage::directory() const {
  const std::string& relative = context_.execution.directory();
  return relative.empty() ? root() : root() / relative;
}

Launch Stage::NewLaunch(uint32_t seed, int sandbox) const {
  Launch launch{.directory = directory(),
                .environment = environment_,
                .sandbox = sandbox};
  for (const auto& [name, value] : trial_) launch.environment[name] = value;
  const std::string text = absl::StrCat(seed);
  if (launch.environment.try_emplace("PYTHONHASHSEED", text).second) {
    launch.environment["REPRISE_HASH_SEED"] = text;
  }
  return launch;
}

std::string Stage::Relocate(const std::string& path) const {
  const std::string& checkout = context_.execution.checkout();
  if (checkout.empty() || !absl::StartsWith(path, "/")) return path;
  std::error_code ignored;
  const std::string real =
      IsWithin(path, checkout) ? path : canonical(Path(path), ignored).string();
  if (!IsWithin(real, checkout)) return path;
  std::string moved = root().string() + real.substr(checkout.size());
  return Exists(moved) ? moved : path;
}

void Stage::AddGrants(Grants& grants) const {
  grants.read.append_range(readable_);
  grants.write.insert(grants.write.end(), {root(), temp(), cache(), derived()});
  grants.list.push_back(root().parent_path());
}

absl::Status Stage::CheckAlarm() const {
  const Fd file(open((scratch_ / "cache/reprise-alarm").c_str(),
                     O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  char buffer[1'000];
  const ssize_t size =
      file.valid() ? read(file.get(), buffer, sizeof buffer) : 0;
  if (size <= 0) return absl::OkStatus();
  const std::string cause(buffer, size);
  return Problem(
      arm_.name() + " would not run its own code, so there can be no verdict",
      cause,
      absl::StrContains(cause, " is compiled")
          ? "say how to compile it, for example: --build 'pip install -e .'"
          : "list the folder that the project is imported from under "
            "import_roots in "
            "reprise.toml, and name no absolute path to the checkout in tests");
}

absl::StatusOr<bool> Stage::Reset() {
  RETURN_IF_ERROR(CheckAlarm());
  RETURN_IF_ERROR(EmptyFolder(cache()).status());
  ASSIGN_OR_RETURN(const bool in_temp, EmptyFolder(temp()));
  ASSIGN_OR_RETURN(const bool in_tree, worktree_->Restore());
  return in_temp || in_tree;
}

}  // namespace reprise
