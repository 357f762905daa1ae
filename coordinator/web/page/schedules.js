// A fleet's schedules; and one's nights, open findings and pooled calibration.
import { calibrationSections } from "reprise/curves.js";
import { address, badge, command, h, heading, output, paged, section, table } from "reprise/dom.js";
import { moment, plural, short } from "reprise/format.js";
import { ask } from "reprise/source.js";
import { testName } from "reprise/tests.js";

const TONES = { recovered: "good", runs_again: "good", freeze_expiring: "warn" };

const kindBadge = (kind) => badge(kind.replaceAll("_", " "), TONES[kind] ?? "bad");

function nightBadge(night) {
  if (!night) return badge("no night yet", "plain");
  const { state, changes, more_changes: more } = night;
  if (state === "failed") return kindBadge("could_not_run");
  if (state !== "finished") return badge(state.replace("_", " "), "live");
  if (changes.length === 0) return badge("no change", "plain");
  // The gravest comes first.
  return badge(plural(changes.length + more, "change"), TONES[changes[0].kind] ?? "bad");
}

const sweepLink = (id, text, more = {}) =>
  id === "" ? text : h("a", { href: address("sweep", { id, ...more }) }, text);

const commits = ({ base, commit }) =>
  base === "" || base === commit ? short(commit) : `${short(base)}..${short(commit)}`;

const facts = ({ schedule: it }) => [
  [it.kind, ...it.tests, ...it.command].join(" "),
  [it.project, it.branch].join(" "),
  `${it.cron} ${it.zone}`,
];

const next = (entry) => (entry.asked ? "now" : moment(entry.next));

function change(night, it) {
  const { kind, test, detail, culprit, subject, causes, notes } = it;
  const isOfRun = !kind.startsWith("freeze");
  return h(
    "div.change",
    h("p", kindBadge(kind), " ", isOfRun ? sweepLink(night.sweep, testName(test), { test }) : test),
    detail !== "" && h("p.muted", detail),
    culprit !== "" &&
      h("p", "Since ", sweepLink(it.bisection, h("code", short(culprit))), " ", subject),
    causes.map((cause) => h("p", sweepLink(it.explanation, "Cause"), `: ${cause}`)),
    notes.map((note) => h("p.muted", note)),
  );
}

function nightCard(night) {
  return h(
    "div.card.night",
    h(
      "p.facts",
      h("span.title", sweepLink(night.sweep, `Night ${night.number}`)),
      moment(night.started),
      night.commit !== "" && h("code.minor", commits(night)),
      nightBadge(night),
    ),
    night.error !== "" && output(night.error),
    night.changes.filter((it) => it.kind !== "could_not_run").map((it) => change(night, it)),
    night.more_changes > 0 && h("p.muted", `And ${plural(night.more_changes, "more change")}.`),
    night.notes.map((note) => h("p.muted", note)),
  );
}

function findingsTable(project, findings) {
  return table(
    [
      ["Finding", (it) => kindBadge(it.kind), "tight"],
      [
        "Test",
        ({ test }) => h("a", { href: address("history", { project, test }) }, testName(test)),
        "grows",
      ],
      ["Commit", (it) => h("code", short(it.commit)), "tight minor"],
      ["Since night", (it) => it.night, "number minor"],
    ],
    findings,
  );
}

function oneSchedule(entry, paging) {
  const { schedule, findings, nights, calibration } = entry;
  return [
    heading(schedule.name, facts(entry), h("span", "next ", next(entry))),
    entry.delivery_error !== "" &&
      h("p.complaint", `${plural(entry.undelivered, "notice")} waiting: ${entry.delivery_error}`),
    findings.length > 0 &&
      section(
        ["Open findings", h("span.muted", ` ${findings.length + entry.more_findings}`)],
        paged(findings, 20, (some) => findingsTable(schedule.project, some), paging),
      ),
    calibration && [
      h("h2", `Pooled over ${plural(entry.pooled_sweeps.length, "night")}`),
      calibrationSections(entry),
    ],
    section(
      "Nights",
      nights.length > 0 ? nights.map(nightCard) : command(`reprise schedule run ${schedule.name}`),
    ),
  ];
}

function allSchedules(schedules) {
  const link = ({ name }) => h("a.title", { href: address("schedules", { name }) }, name);
  const title = (entry) => [
    link(entry.schedule),
    h(
      "div.facts",
      facts(entry).map((fact) => h("span", fact)),
    ),
  ];
  return [
    heading("Schedules"),
    schedules.length > 0
      ? table(
          [
            ["Last night", (it) => nightBadge(it.nights[0]), "tight"],
            ["Schedule", title, "grows"],
            ["Next", next, "number minor"],
          ],
          schedules,
        )
      : h(
          "div.card.empty",
          h("p", "No schedules. A fleet's coordinator can fetch a branch and test it each night."),
          command("reprise schedule add --help"),
        ),
  ];
}

export function schedulesPage(view) {
  const { name = "" } = view.parameters;
  const paging = {};
  let last;
  view.repeat(2, async () => {
    const { schedules } = await ask("schedules", { name });
    const text = JSON.stringify(schedules);
    if (text === last) return;
    last = text;
    if (name === "" || schedules.length === 0) view.show("Schedules", allSchedules(schedules));
    else view.show(name, oneSchedule(schedules[0], paging));
  });
}
