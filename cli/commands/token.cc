#include <re2/re2.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "cli/client/home.h"
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/digest.h"
#include "common/base/text.h"
#include "coordinator/identity.h"
#include "coordinator/nightly/repositories.h"
#include "coordinator/store/tokens.h"

namespace reprise {
namespace {

using enum Setting::Shape;

constexpr double kLongestLifeSeconds = 100 * 365 * 24 * 3600.0;

absl::StatusOr<std::unique_ptr<Tokens>> Open(const Settings& settings) {
  RETURN_IF_ERROR(LoadContact(CoordinatorFolder(settings)).status());
  return Tokens::Open(CoordinatorFolder(settings));
}

absl::StatusOr<pb::Token> ReadToken(const Settings& settings) {
  if (!settings.Has("role"))
    return Problem("a token needs a role", "",
                   "add --role agent, submit or view");
  ASSIGN_OR_RETURN(const std::string role,
                   settings.Choice("role", {"agent", "submit", "view"}));
  ASSIGN_OR_RETURN(const double life,
                   settings.Seconds("expires", 0, kLongestLifeSeconds));
  pb::Token token;
  pb::Token::Role parsed = pb::Token::view;
  pb::Token::Role_Parse(role, &parsed);
  token.set_role(parsed);
  const std::string name = settings.Text(
      "name", absl::StrCat(role, "-", absl::BytesToHexString(RandomBytes(4))));
  if (!RE2::FullMatch(name, R"(\w[\w.@-]{0,63})")) {
    return settings.Refuse("name",
                           "it may hold up to 64 letters, digits and . _ - @");
  }
  token.set_name(name);
  token.set_created(Timestamp(absl::Now()));
  if (life > 0)
    token.set_expires(Timestamp(absl::Now() + absl::Seconds(life + 0.999)));
  for (const std::string& project : settings.List("project"))
    token.add_projects(ValidUtf8(project));
  for (const std::string& labels : settings.List("label")) {
    if (parsed != pb::Token::agent)
      return settings.Refuse("label", "only an agent's token has labels");
    for (const absl::string_view label :
         absl::StrSplit(labels, ',', absl::SkipEmpty())) {
      token.add_labels(ValidUtf8(label));
    }
  }
  for (const std::string& pattern : settings.List("repository")) {
    if (parsed != pb::Token::submit)
      return settings.Refuse("repository",
                             "only a submit token adds schedules");
    RETURN_IF_ERROR(CheckRepositoryPattern(pattern));
    token.add_repositories(pattern);
  }
  return token;
}

absl::StatusOr<int> Create(Invocation& invocation) {
  ASSIGN_OR_RETURN(const pb::Token token, ReadToken(invocation.settings));
  ASSIGN_OR_RETURN(const Contact contact,
                   LoadContact(CoordinatorFolder(invocation.settings)));
  ASSIGN_OR_RETURN(const auto tokens, Open(invocation.settings));
  ASSIGN_OR_RETURN(const std::string secret, tokens->Create(token));
  PrintNotice("Made the token " + token.name() +
              ". Its join string is shown only now:");
  return Print(Join{contact.address, contact.pin, secret}.ToString() + "\n");
}

absl::StatusOr<int> List(Invocation& invocation) {
  ASSIGN_OR_RETURN(const auto tokens, Open(invocation.settings));
  ASSIGN_OR_RETURN(const pb::TokenList list, tokens->List());
  return PrintMessage(invocation.settings, list);
}

absl::StatusOr<int> Revoke(Invocation& invocation) {
  if (invocation.operands.size() != 1) {
    return Problem("which token?", "",
                   "see the names with `reprise token list`");
  }
  ASSIGN_OR_RETURN(const auto tokens, Open(invocation.settings));
  RETURN_IF_ERROR(tokens->Revoke(invocation.operands.front()));
  return 0;
}

}  // namespace

std::vector<Verb> TokenVerbs() {
  return {
      {.name = "token",
       .summary = "Manage who may use a coordinator; run it on that machine"},
      {.name = "token create",
       .summary = "Make a token, and print its join string",
       .examples =
           "  reprise token create --role submit --name ci --expires 90d\n"
           "  reprise token create --role agent --label gpu --project "
           "example.org/team/shop",
       .settings =
           {kCoordinatorData,
            {"role", kValue, "ROLE", "agent, submit or view"},
            {"name", kValue, "NAME", "To list and revoke it by [random]"},
            {"expires", kValue, "TIME",
             "How long it lasts, such as 90d [for ever]"},
            {"project", kList, "NAME", "Limit it to this project; repeatable"},
            {"repository", kList, "URL",
             "Let it schedule this one, or all under URL/*; repeatable"},
            {"label", kList, "LABEL",
             "A label of its agents, for --on; repeatable"}},
       .run = Create},
      {.name = "token list",
       .summary = "List tokens",
       .settings = {kCoordinatorData, kFormat},
       .run = List},
      {.name = "token revoke",
       .summary = "End a token, its connections and its sweeps",
       .settings = {kCoordinatorData},
       .operand = "NAME",
       .operand_help = "The token's name",
       .run = Revoke},
  };
}

}  // namespace reprise
