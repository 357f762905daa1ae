// A list of a report's tests, each of which opens to its details. Only what is shown is built, so
// the size of the sweep hardly matters.
import { choice, empty, fill, h, paged, searchBox } from "reprise/dom.js";
import { count, ratio, seconds } from "reprise/format.js";
import { verdictBadge, VERDICTS } from "reprise/meters.js";
import { testDetails } from "reprise/test_details.js";

const STEP = 50;
// From this many rows, a list can be searched and sorted.
const LONG = 8;

const isPaired = (report) => report.summary.arms.length > 1;
const slowest = (row) => row.head?.p50_seconds ?? -1;
const ORDERS = {
  verdict: ["By verdict", (a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict)],
  ratio: ["By slowdown", (a, b) => (b.p50_ratio ?? 0) - (a.p50_ratio ?? 0)],
  time: ["By time", (a, b) => slowest(b) - slowest(a)],
};

// What the viewer chose, which outlasts the updates of a running sweep.
export class ListState {
  // The first `opened` rows start open; or, if `test` is given, that one, by itself.
  constructor(opened, test) {
    this.opened = opened;
    this.open = new Map(test === undefined ? [] : [[test, true]]);
    this.first = test;
    this.search = "";
    this.verdict = "";
    this.order = "verdict";
  }
}

function passes(tally) {
  if (!tally) return h("span.muted", "none");
  if (tally.runs > 0 && tally.skips === tally.runs) return h("span.muted", "skipped");
  return h(
    tally.failures > 0 ? "span.failing" : "span",
    `${count(tally.passes)}/${count(tally.runs - tally.skips)}`,
  );
}

// The file is fainter than the test's own name.
export function testName(name) {
  const split = name.includes("::") ? name.indexOf("::") + 2 : 0;
  return h("bdi.name", h("span.muted", name.slice(0, split)), h("wbr"), name.slice(split));
}

function testRow(report, row, state, openAtFirst) {
  const paired = isPaired(report);
  const change = (show) => [paired && [show(row.base), h("span.muted", " → ")], show(row.head)];
  const element = h(
    "details.test",
    { open: state.open.get(row.test) ?? openAtFirst },
    h(
      "summary",
      { "data-key": row.test },
      h("span", verdictBadge(row.verdict, row.blocking)),
      testName(row.test),
      h("span.passes", change(passes)),
      h(
        "span.time",
        change((tally) => seconds(tally?.p50_seconds)),
      ),
      h("span.ratio", row.p50_ratio !== undefined && ratio(row.p50_ratio)),
    ),
  );
  const complete = () => {
    if (element.open && element.children.length === 1) element.append(testDetails(report, row));
  };
  element.addEventListener("toggle", () => {
    state.open.set(row.test, element.open);
    complete();
  });
  complete();
  return element;
}

function controls(title, rows, state, redraw) {
  const set = (key) => (value) => {
    state[key] = value;
    state.shown = STEP;
    redraw();
  };
  const tally = new Map(VERDICTS.map((verdict) => [verdict, 0]));
  for (const { verdict } of rows) tally.set(verdict, tally.get(verdict) + 1);
  const verdicts = [...tally]
    .filter(([, number]) => number > 0)
    .map(([verdict, number]) => [verdict, `${verdict} (${count(number)})`]);
  return h(
    "div.controls",
    searchBox(`Filter ${title.toLowerCase()}`, state.search, set("search")),
    verdicts.length > 1 &&
      choice(
        `Verdict of ${title.toLowerCase()}`,
        [["", "All verdicts"], ...verdicts],
        state.verdict,
        set("verdict"),
      ),
    choice(
      `Order of ${title.toLowerCase()}`,
      Object.entries(ORDERS).map(([key, [text]]) => [key, text]),
      state.order,
      set("order"),
    ),
  );
}

export function testList(title, report, rows, state) {
  const list = h("div");
  const redraw = () => {
    const search = state.search.toLowerCase();
    const compare = ORDERS[state.order][1];
    const isFirst = (row) => row.test === state.first;
    const chosen = rows
      .filter(
        (row) =>
          (state.verdict === "" || row.verdict === state.verdict) &&
          row.test.toLowerCase().includes(search),
      )
      .sort((a, b) => isFirst(b) - isFirst(a) || compare(a, b));
    const opened = search === "" && state.first === undefined ? state.opened : 0;
    fill(
      list,
      chosen.length === 0
        ? empty("No test matches.")
        : paged(
            chosen,
            STEP,
            (some) =>
              h(
                "div.card.tests",
                h(
                  "div.titles",
                  { "aria-hidden": "true" },
                  ["Verdict", "Test", "Passes", "Median time", isPaired(report) && "Ratio"].map(
                    (text) => h("span", text),
                  ),
                ),
                some.map((row, place) => testRow(report, row, state, place < opened)),
              ),
            state,
          ),
    );
  };
  redraw();
  return h(
    "section",
    h(
      "div.top",
      h("h2", title, h("span.muted", ` ${count(rows.length)}`)),
      rows.length >= LONG && controls(title, rows, state, redraw),
    ),
    list,
  );
}
