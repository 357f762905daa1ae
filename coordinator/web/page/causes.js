// The findings of `gate`, `explain` and `bisect`.
import { badge, card, command, diff, h, paged, section, table } from "reprise/dom.js";
import { count, percent, plural, short } from "reprise/format.js";
import { intervalOf, labelledRate, rateBar } from "reprise/meters.js";
import { testName } from "reprise/tests.js";

function group(it, place) {
  return h(
    "div.group",
    h(
      "p.facts",
      badge(plural(it.count, "run"), place === 0 ? "plain" : "warn"),
      h("span", h("code", it.key)),
      h("span", `first in round ${it.round}`),
      it.agents.length > 0 && h("span", `on ${it.agents.join(", ")}`),
    ),
    it.summary !== "" && h("p", h("code", it.summary)),
    // A test's failure is shown with the test.
    it.diff !== "" && !it.key.startsWith("failed:") && diff(it.diff),
  );
}

function instability(it) {
  return card(
    h("h3", testName(it.test)),
    h("p", h("b", plural(it.distinct_fingerprints, "fingerprint")), `: ${it.meaning}`),
    it.groups.map(group),
    it.proposed_filters.length > 0 &&
      h(
        "div.group",
        h("p", "The outputs that were kept are all the same under these filters:"),
        it.proposed_filters.map((filter) => [h("p.muted", filter.kind), command(filter.pattern)]),
      ),
  );
}

export function gateSection(gate) {
  if (gate?.unstable.length > 0) {
    return section(
      "Fingerprints that differ",
      paged(gate.unstable, 5, (some) => some.map(instability)),
    );
  }
  const groups = Object.entries(gate?.baseline?.groups ?? {});
  return (
    groups.length > 0 &&
    section(
      "Fingerprint",
      table(
        [
          ["Exit status and digest", ([key]) => h("code", key), "grows"],
          ["Runs", ([, runs]) => count(runs), "number"],
        ],
        groups,
      ),
    )
  );
}

function cause(it) {
  return card(
    h("h3", badge(it.factor, "bad"), " ", it.detail),
    h(
      "figure.rates",
      h("figcaption", "Runs that differ from the usual result"),
      it.runs > 0 && labelledRate("with it", it.differing, it.runs, "head"),
      it.control_runs > 0 && labelledRate("without", it.control_differing, it.control_runs, "base"),
    ),
    it.reproduce !== "" && command(it.reproduce),
  );
}

export function explanationSection(explanation) {
  if (!explanation) return null;
  const { test, usual, unexplained, causes, cleared } = explanation;
  return [
    section(
      testName(test),
      h(
        "p.lead",
        usual !== "" && `With nothing varied: ${usual}. `,
        unexplained && "The result varies even then.",
      ),
      causes.map(cause),
    ),
    cleared.length > 0 &&
      section(
        "Other factors",
        table(
          [
            ["Factor", (it) => h("span.title", it.factor), "tight"],
            [
              "Result",
              (it) => [it.runs > 0 ? "no effect" : "not tried", it.note].filter(Boolean).join(": "),
              "grows",
            ],
            ["Runs", (it) => count(it.runs), "number"],
          ],
          cleared,
        ),
      ),
  ];
}

export function bisectionSection(bisection) {
  if (!bisection) return null;
  const { test, symptom, culprit, subject, confidence, also_possible: others, probes } = bisection;
  const tried = (it) => !it.stepped_over && it.runs > 0;
  return [
    section(
      testName(test),
      card(
        culprit === undefined
          ? h(
              "p",
              symptom === ""
                ? "It does not differ between the good and the bad commit."
                : `It is ${symptom} on the bad commit, but the runs did not settle since when.`,
            )
          : [
              h("h3", badge(symptom, "bad"), " since ", h("code", short(culprit)), " ", subject),
              h(
                "p.muted",
                `With ${percent(confidence)} confidence`,
                others.length > 0 &&
                  `; or since ${others.map(short).join(", ")}, which cannot be tested`,
                ".",
              ),
              command(`git show ${culprit}`),
            ],
      ),
    ),
    probes.length > 0 &&
      section(
        "Commits tried, oldest first",
        table(
          [
            ["Commit", (it) => h("code", short(it.commit)), "tight"],
            [
              "Subject",
              (it) => [it.subject, it.commit === culprit && badge("culprit", "bad.tag")],
              "grows",
            ],
            [
              "",
              (it) => tried(it) && rateBar(it.bad / it.runs, intervalOf(it.bad, it.runs), "head"),
              "bar minor",
            ],
            ["Bad runs", (it) => (tried(it) ? `${it.bad}/${it.runs}` : "stepped over"), "number"],
          ],
          probes,
        ),
      ),
  ];
}
