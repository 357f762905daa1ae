#include <google/protobuf/wrappers.pb.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/fleet/launcher.h"
#include "cli/output.h"
#include "common/base/digest.h"
#include "common/base/embedded.h"
#include "common/base/text.h"

namespace reprise {

EmbeddedFiles Templates();

namespace {

// A JSON string is one in YAML too.
std::string Quoted(const std::string& text) {
  google::protobuf::StringValue value;
  value.set_value(ValidUtf8(text));
  return std::string(absl::StripAsciiWhitespace(ToJson(value)));
}

std::map<std::string, std::string> LabelsOf(const AgentGroup& group) {
  return {{"app.kubernetes.io/instance", group.name},
          {"app.kubernetes.io/managed-by", "reprise"}};
}

std::map<std::string, std::string> ValuesOf(const AgentGroup& group) {
  // A pod sees all of its node's CPUs, so the agent is told its share.
  const uint32_t slots = std::max(1U, group.limits.slots);
  std::vector<std::string> flags = group.flags;
  if (group.limits.slots == 0) flags.emplace_back("--slots=1");
  for (std::string& flag : flags)  // Kubernetes would expand $(NAME).
    flag = Quoted(absl::StrReplaceAll(flag, {{"$", "$$"}}));
  std::vector<std::string> labels;
  for (const auto& [key, value] : LabelsOf(group))
    labels.push_back(key + ": " + Quoted(value));
  return {{"$NAME", group.name},
          {"$SUFFIX", absl::BytesToHexString(RandomBytes(3))},
          {"$LABELS", "{" + absl::StrJoin(labels, ", ") + "}"},
          {"$COUNT", absl::StrCat(group.count)},
          {"$SLOTS", absl::StrCat(slots)},
          {"$IMAGE", Quoted(group.image)},
          {"$FLAGS", absl::StrJoin(flags, ", ")},
          {"$RESTART", group.limits.idle_seconds > 0 ? "Never" : "Always"},
          {"$JOIN", absl::Base64Escape(group.join.ToString())}};
}

}  // namespace

absl::StatusOr<int> KubernetesUp(const AgentGroup& group) {
  std::map<std::string, std::string> values = ValuesOf(group);
  const auto fill = [&](const char* name) {
    return absl::StrReplaceAll(Templates().at(name), values);
  };
  const std::string pod =
      Indent(absl::StripTrailingAsciiWhitespace(fill("pod.yaml")), 4);
  values["$POD\n"] = pod;
  // On the client's side, apply would copy the secret into an annotation.
  const std::vector<std::string> apply = {"kubectl", "apply", "--server-side",
                                          "--force-conflicts", "--filename=-"};
  // The secret goes last, so that a refusal leaves none behind.
  ASSIGN_OR_RETURN(
      const std::string agents,
      AskCluster(group, apply,
                 fill(group.limits.idle_seconds > 0 ? "job.yaml"
                                                    : "deployment.yaml")));
  RETURN_IF_ERROR(Print(agents).status());
  if (group.dry_run) {
    PrintNotice("Not shown: the Secret " + group.name +
                ", whose key `join` holds an agent's join string.");
    return 0;
  }
  ASSIGN_OR_RETURN(const std::string secret,
                   AskCluster(group, apply, fill("secret.yaml")));
  return Print(secret);
}

absl::StatusOr<int> KubernetesDown(const AgentGroup& group) {
  ASSIGN_OR_RETURN(
      const std::string said,
      AskCluster(group,
                 {"kubectl", "delete", "deployments,jobs,secrets",
                  "--selector=" + absl::StrJoin(LabelsOf(group), ",",
                                                absl::PairFormatter("="))}));
  return Print(said);
}

}  // namespace reprise
