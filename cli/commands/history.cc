#include "cli/client/call.h"
#include "cli/client/client.h"
#include "cli/client/selectors.h"
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "common/report/history_text.h"
#include "proto/history.grpc.pb.h"

namespace reprise {
namespace {

using enum Setting::Shape;
using Stub = pb::History::Stub;

template <typename Message>
absl::StatusOr<int> Show(const Settings& settings,
                         const absl::StatusOr<Message>& message) {
  RETURN_IF_ERROR(message.status());
  ASSIGN_OR_RETURN(const bool json, WantsJson(settings));
  return Print(json ? ToJson(*message) : Render(*message));
}

// The test may be gone from the work tree, so the history decides whether its
// name starts here or at the root.
std::vector<std::string> NamesFor(
    const std::string& typed, const absl::StatusOr<UserRepository>& checkout) {
  std::vector<std::string> names = {typed};
  if (!checkout.ok()) return names;
  const auto from_here = FromRoot(typed, checkout->root(), checkout->prefix(),
                                  [](const std::string&) { return true; });
  if (from_here.ok() && *from_here != typed)
    names.insert(names.begin(), *from_here);
  return names;
}

absl::StatusOr<int> ShowHistory(Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const absl::StatusOr<UserRepository> checkout = invocation.OpenRepository();
  // A reprise.toml that cannot be read may name the project.
  if (!checkout.ok() && UserRepository::Find(std::filesystem::current_path(),
                                             CurrentEnvironment())
                            .ok()) {
    return checkout.status();
  }
  pb::HistoryRequest request;
  request.set_project(ValidUtf8(
      settings.Text("project", checkout.ok() ? checkout->project() : "")));
  request.set_search(ValidUtf8(settings.Text("search")));
  const bool of_test = !invocation.operands.empty();
  ASSIGN_OR_RETURN(const int64_t limit,
                   settings.Integer("limit", 20, 1, of_test ? 5'000 : 500));
  request.set_limit(limit);
  ASSIGN_OR_RETURN(const bool local, settings.Switch("local"));
  ASSIGN_OR_RETURN(const Client client, Client::ForReading(local));
  const Connection& connection = client.connection();

  if (request.project().empty() && (of_test || settings.Has("search"))) {
    return Problem("which project?", "this is not a git checkout",
                   "name one with --project; --projects lists them");
  }
  if (settings.Has("projects") || request.project().empty())
    return Show(settings, CallOnce(connection, &Stub::Projects, request));
  if (!of_test)
    return Show(settings, CallOnce(connection, &Stub::Rank, request));
  absl::Status unknown;
  for (const std::string& name : NamesFor(invocation.operands[0], checkout)) {
    request.set_test(ValidUtf8(name));
    const auto history = CallOnce(connection, &Stub::Timeline, request);
    if (!absl::IsNotFound(history.status())) return Show(settings, history);
    unknown = history.status();
    const auto ranking = CallOnce(connection, &Stub::Rank, request);
    if (!ranking.ok() || !ranking->tests().empty())
      return Show(settings, ranking);
  }
  return unknown;
}

}  // namespace

Verb HistoryVerb() {
  return {
      .name = "history",
      .summary = "Rank the flakiest tests, or show one test's record",
      .examples =
          "  reprise history                                 the flakiest "
          "tests\n"
          "  reprise history tests/test_mail.py              each test of a "
          "file\n"
          "  reprise history tests/test_mail.py::test_send   one test, sweep "
          "by "
          "sweep",
      .settings =
          {{"search", kValue, "PART", "Only tests with this in their name"},
           {"limit", kValue, "N", "At most this many tests or points [20]"},
           {"project", kValue, "NAME", "The project [this checkout's]", true},
           {"projects", kSwitch, "", "List the projects that have a history"},
           kLocal,
           kFormat},
      .operand = "TEST",
      .operand_help = "A test, or a folder or file of tests",
      .run = ShowHistory};
}

}  // namespace reprise
