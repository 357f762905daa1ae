// The flakiest tests of a project, and one test's history.
import {
  address,
  badge,
  card,
  choice,
  empty,
  figures,
  fill,
  h,
  heading,
  paged,
  searchBox,
  section,
  table,
} from "reprise/dom.js";
import { count, moment, percent, plural, seconds, short } from "reprise/format.js";
import { rateBar, span, verdictBadge } from "reprise/meters.js";
import { ask } from "reprise/source.js";
import { testName } from "reprise/tests.js";
import { trends } from "reprise/trends.js";

const TONES = { passing: "good", flaky: "bad", broken: "bad", skipped: "plain" };

const RATE_COLUMNS = [
  [
    "",
    (it) => it.pass_rate !== undefined && rateBar(it.pass_rate, it.pass_rate_interval, "accent"),
    "bar minor",
  ],
  ["Passes", (it) => `${count(it.passes)}/${count(it.passes + it.failures)}`, "number"],
  ["Median", (it) => seconds(it.p50_seconds), "number minor"],
];

function ranking({ project, tests, more }, search) {
  if (tests.length === 0) {
    return empty(
      search === "" ? "No test is flaky or broken. Search to see any other." : "No test matches.",
    );
  }
  return [
    table(
      [
        ["State", (it) => badge(it.state, TONES[it.state]), "tight"],
        [
          "Test",
          (it) =>
            h("a", { href: address("history", { project, test: it.test }) }, testName(it.test)),
          "grows",
        ],
        ["Since", (it) => it.first_bad && h("code", short(it.first_bad.commit)), "tight minor"],
        ...RATE_COLUMNS,
      ],
      tests,
    ),
    more && h("p.lead", `These are the first ${count(tests.length)}. Search to narrow them.`),
  ];
}

async function rankingPage(view) {
  const { projects } = await ask("projects");
  const chosen = projects.find((it) => it.name === view.parameters.project) ?? projects[0];
  if (!chosen) {
    return view.show("History", heading("History"), empty("No sweep or gate has finished yet."));
  }
  const list = h("div");
  let newest;
  const load = async (search) => {
    newest = search;
    const answer = await ask("ranking", { project: chosen.name, search, limit: 200 });
    if (search === newest) fill(list, ranking(answer, search));
  };
  await load("");
  return view.show(
    "History",
    h(
      "div.top",
      heading(
        "The flakiest tests",
        chosen.name,
        plural(chosen.tests, "test"),
        plural(chosen.sweeps, "sweep"),
      ),
      h(
        "div.controls",
        searchBox("Find any test", "", (text) => view.attempt(() => load(text))),
        projects.length > 1 &&
          choice(
            "Project",
            projects.map((it) => [it.name, it.name]),
            chosen.name,
            (project) => {
              location.hash = address("history", { project });
            },
          ),
      ),
    ),
    list,
  );
}

function firstBad({ first_bad: bad, test }) {
  return h(
    "p.first-bad",
    bad.bisected ? "The first bad commit is " : "First seen to fail more on ",
    h("a", { href: address("sweep", { id: bad.sweep, test }) }, h("code", short(bad.commit))),
    bad.subject !== "" && ` (${bad.subject})`,
    bad.last_good !== "" && [". The last good one measured is ", h("code", short(bad.last_good))],
    ".",
  );
}

async function testPage(view, project, test) {
  const history = await ask("timeline", { project, test, limit: 1000 });
  const { standing, points } = history;
  const ran = standing.pass_rate !== undefined;
  view.show(
    test,
    heading(
      testName(test),
      h("a", { href: address("history", { project }) }, project),
      history.more ? `the newest ${count(points.length)} results` : plural(points.length, "result"),
      standing.aside !== "" && `no result counts: ${standing.aside}`,
    ),
    h(
      `div.card.conclusion.${TONES[standing.state]}`,
      h("div.verdict", h("p", standing.state), standing.first_bad && firstBad(standing)),
      figures(
        ran && [percent(standing.pass_rate), `pass, ${span(standing.pass_rate_interval)}`],
        [count(standing.passes + standing.failures), "runs"],
        [seconds(standing.p50_seconds), "median"],
      ),
    ),
    card(trends(test, points)),
    section(
      "Results, newest first",
      paged([...points].reverse(), 50, (some) =>
        table(
          [
            [
              "Verdict",
              (it) =>
                it.verdict === undefined ? badge(it.arm, "plain") : verdictBadge(it.verdict),
              "tight",
            ],
            [
              "Tree",
              (it) => [
                h("a.title", { href: address("sweep", { id: it.sweep, test }) }, it.label),
                it.aside !== "" && h("span.muted", ` not counted: ${it.aside}`),
              ],
              "grows",
            ],
            ...RATE_COLUMNS,
            ["Started", (it) => moment(it.created), "number minor"],
          ],
          some,
        ),
      ),
    ),
  );
}

export function historyPage(view) {
  const { project = "", test } = view.parameters;
  view.repeat(2, async () => {
    await (test === undefined ? rankingPage(view) : testPage(view, project, test));
    return true;
  });
}
