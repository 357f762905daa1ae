#include "cli/client/submission.h"

#include "cli/client/home.h"
#include "cli/client/run_settings.h"
#include "cli/client/selectors.h"
#include "cli/fleet/host_shell.h"
#include "cli/output.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/process/signals.h"
#include "coordinator/engine/planning.h"

namespace reprise {

absl::StatusOr<std::unique_ptr<Submission>> Submission::Begin(
    Invocation& invocation, Trees trees) {
  std::unique_ptr<Submission> made(new Submission(invocation, trees));
  Settings& settings = invocation.settings;
  if (trees != Trees::kNone) {
    ASSIGN_OR_RETURN(UserRepository repository, invocation.OpenRepository());
    made->repository_ = std::make_unique<UserRepository>(std::move(repository));
  }
  ASSIGN_OR_RETURN(const bool local, settings.Switch("local"));
  if (!local && !settings.List("ssh").empty()) {
    ASSIGN_OR_RETURN(made->local_.ssh, ParseHosts(settings.List("ssh")));
  }
  if (!local && made->local_.ssh.empty()) {
    ASSIGN_OR_RETURN(made->fleet_, FindJoin(/*for_agent=*/false));
  }
  const bool remote = made->remote();
  if (settings.Has("detach") && !made->fleet_) {
    return Problem(
        "--detach needs a fleet",
        "a local sweep ends with the command that runs it",
        "set REPRISE_JOIN or run `reprise login`, or leave out --detach");
  }
  const bool is_junit =
      settings.Text("runner") == "junit" && !settings.IsFromFile("runner");
  if (!invocation.command.empty() && !invocation.operands.empty() &&
      !is_junit) {
    return Problem("cannot run tests and a command in one sweep", "",
                   "give one or the other; pytest's options go in -k, -m and "
                   "--pytest-args");
  }
  ASSIGN_OR_RETURN(made->local_.slots,
                   settings.Integer("jobs", AvailableCpus(), 1, kMaxSlots));
  if (settings.Has("jobs")) made->local_.ssh_slots = made->local_.slots;
  ASSIGN_OR_RETURN(made->local_.cache_bytes,
                   settings.Bytes("cache-size", kDefaultCacheBytes));
  RETURN_IF_ERROR(ReadRunSettings(settings, remote, made->spec_));
  if (made->repository_) {
    RETURN_IF_ERROR(ReadRunner(settings, *made->repository_, invocation.command,
                               remote, *made->spec_.mutable_execution(),
                               invocation.operands));
  }
  return made;
}

absl::StatusOr<std::vector<std::string>> Submission::Resolve(
    const std::vector<std::string>& selectors, bool from_root,
    bool on_disk) const {
  const Path& root = repository_->root();
  const auto exists = [&](const std::string& path) {
    return on_disk ? Exists(root / path) : arms_->Has(path);
  };
  std::vector<std::string> resolved;
  for (const std::string& selector : selectors) {
    ASSIGN_OR_RETURN(resolved.emplace_back(),
                     FromRoot(selector, root,
                              from_root ? "" : repository_->prefix(), exists));
  }
  return resolved;
}

absl::Status Submission::TakeTrees(const std::vector<Revision>& revisions) {
  if (arms_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Path home, OpenDataFolder(HomePath()));
  const Settings& settings = invocation_.settings;
  ASSIGN_OR_RETURN(
      ArmMaker arms,
      revisions.empty()
          ? ArmMaker::Take(*repository_, settings, home, remote(),
                           trees_ == Trees::kBaseAndHead)
          : ArmMaker::Of(*repository_, settings, home, remote(), revisions));
  arms_ = std::make_unique<ArmMaker>(std::move(arms));
  return absl::OkStatus();
}

absl::Status Submission::AddArms() {
  const Settings& settings = invocation_.settings;
  if (trees_ == Trees::kNone) {
    ASSIGN_OR_RETURN(const Path home, OpenDataFolder(HomePath()));
    ASSIGN_OR_RETURN(Snapshots snapshots,
                     Snapshots::Make(home, /*remote=*/false));
    no_trees_ = std::make_unique<Snapshots>(std::move(snapshots));
    ASSIGN_OR_RETURN(*spec_.mutable_execution()
                          ->add_arms()
                          ->mutable_source()
                          ->mutable_tree(),
                     store().Write(ObjectStore::Kind::kTree, ""));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const auto typed, ExpandSelectorFiles(invocation_.operands));
  RETURN_IF_ERROR(TakeTrees());
  const auto tests_of = [&](const std::vector<std::string>& words,
                            bool from_root) {
    return ResolveSelectors(words, spec_.execution(),
                            from_root ? "" : repository_->prefix(), *arms_);
  };
  ASSIGN_OR_RETURN(const auto selectors, tests_of(typed, false));
  const auto paths_of =
      [&](const std::string& name,
          bool on_disk) -> absl::StatusOr<std::vector<std::string>> {
    auto paths =
        Resolve(settings.List(name), settings.IsFromFile(name), on_disk);
    const absl::string_view error = paths.status().message();
    if (!paths.ok())
      return settings.Refuse(name, error.substr(0, error.find('\n')));
    std::ranges::replace(*paths, std::string("."), std::string());
    return paths;
  };
  ASSIGN_OR_RETURN(
      const auto serial,
      spec_.execution().suites().empty()
          ? paths_of("serial", false)
          : tests_of(settings.List("serial"), settings.IsFromFile("serial")));
  NamedPaths named;
  ASSIGN_OR_RETURN(named.include, paths_of("include", true));
  ASSIGN_OR_RETURN(named.import_roots, paths_of("import-roots", false));
  ASSIGN_OR_RETURN(named.setup_inputs, paths_of("setup-inputs", false));
  for (const std::string& selector : selectors)
    spec_.add_selectors(ValidUtf8(selector));
  for (const std::string& selector : serial)
    spec_.add_serial(ValidUtf8(selector));
  return arms_->AddTo(spec_, named);
}

ObjectStore& Submission::store() {
  return arms_ ? arms_->store() : no_trees_->store();
}

// The tests are listed on this machine, so that nothing leaves it.
absl::StatusOr<int> Submission::Preview() {
  const Settings& settings = invocation_.settings;
  // First, since dialling chooses gRPC's resolver.
  std::optional<Client> fleet;
  if (fleet_) fleet.emplace(Client::OfFleet(*fleet_));
  ASSIGN_OR_RETURN(Client here,
                   Client::Embedded({local_.slots, local_.cache_bytes}));
  ASSIGN_OR_RETURN(
      const TransferSize size,
      (fleet ? *fleet : here).Upload(store(), spec_.execution(), true));
  const uint32_t runs = std::max(FixedRuns(spec_), spec_.gate().runs());
  if (spec_.has_gate() && runs == 0) {
    spec_.add_notes(
        "This gate goes on until " +
        (spec_.gate().until_failure()
             ? "a run fails"
             : FormatSeconds(spec_.budget_seconds()) + " have passed") +
        ", so it may make more runs or fewer.");
  }
  spec_.mutable_preview()->set_runs(runs);
  spec_.clear_labels();
  for (pb::Arm& arm : *spec_.mutable_execution()->mutable_arms()) {
    if (!settings.Has("setup")) arm.clear_setup();
  }
  ASSIGN_OR_RETURN(const std::string id, here.Submit(store(), spec_));
  ASSIGN_OR_RETURN(pb::Report report, here.Watch(id, /*owned=*/true));
  report.clear_id();
  pb::PreviewReport& preview = *report.mutable_preview();
  preview.set_objects_to_send(size.objects);
  preview.set_bytes_to_send(static_cast<double>(size.bytes));
  if (arms_) {
    preview.mutable_ignored_files()->Add(arms_->ignored_files().begin(),
                                         arms_->ignored_files().end());
  }
  return PrintReport(settings, std::move(report), /*detailed=*/false);
}

absl::StatusOr<Client*> Submission::client() {
  if (!client_) {
    ASSIGN_OR_RETURN(Client client, fleet_ ? Client::OfFleet(*fleet_)
                                           : Client::Embedded(local_));
    client_ = std::make_unique<Client>(std::move(client));
  }
  return client_.get();
}

absl::StatusOr<std::string> Submission::Submit() {
  if (Interrupts() > 0) return absl::CancelledError("interrupted");
  ASSIGN_OR_RETURN(Client* const to, client());
  ASSIGN_OR_RETURN(std::string id, to->Submit(store(), spec_));
  arms_.reset();
  return id;
}

absl::StatusOr<pb::Report> Submission::Execute() {
  ASSIGN_OR_RETURN(const std::string id, Submit());
  if (fleet_) PrintNotice("Sweep " + id + " is on " + fleet_->address + ".");
  return client_->Watch(id, /*owned=*/true);
}

absl::StatusOr<int> Submission::Run() {
  const Settings& settings = invocation_.settings;
  if (settings.Has("dry-run")) return Preview();
  if (settings.Has("detach")) {
    pb::SweepId id;
    ASSIGN_OR_RETURN(*id.mutable_id(), Submit());
    ASSIGN_OR_RETURN(const bool json, WantsJson(settings));
    return Print(json ? ToJson(id) : PrintableLine(id.id()) + "\n");
  }
  ASSIGN_OR_RETURN(pb::Report report, Execute());
  return PrintReport(settings, std::move(report), /*detailed=*/false,
                     client_.get());
}

}  // namespace reprise
