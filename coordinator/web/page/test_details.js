// All that a report knows of one test.
import { axis, chart, dataset, figure, timeTick } from "reprise/charts.js";
import { address, badge, command, fill, h, output, table } from "reprise/dom.js";
import { bytes, count, percent, plural, ratio, seconds } from "reprise/format.js";
import { labelledRate } from "reprise/meters.js";
import { freezeTerms, hitLine } from "reprise/review.js";
import { savedReport, seriesOf } from "reprise/source.js";

// [name, tally] of the arms that have the test.
const armsOf = (row) =>
  [
    ["base", row.base],
    ["head", row.head],
  ].filter(([, tally]) => tally);

function runDatasets(report, points) {
  const names = report.summary.arms.length > 1 ? ["base", "head"] : ["head"];
  return ["PASSED", "FAILED"]
    .flatMap((outcome) =>
      names.map((name, arm) => {
        const data = points
          .filter((it) => it.arm === arm && it.outcome === outcome)
          .map((it) => ({
            x: it.round,
            y: it.seconds,
            tip: [
              `${name}, round ${it.round}: ${outcome.toLowerCase()} in ${seconds(it.seconds)}`,
              `on ${report.agents[it.agent]?.name ?? "an agent"}`,
            ],
          }));
        // Shapes tell the arms apart as well as colours do.
        return outcome === "PASSED"
          ? dataset(
              name,
              name,
              data,
              name === "head"
                ? { pointStyle: "rectRot", pointRadius: data.length > 400 ? 2 : 4 }
                : {},
            )
          : dataset(`${name} failed`, name === "head" ? "bad" : name, data, {
              pointStyle: name === "head" ? "cross" : "crossRot",
              borderWidth: 2,
              pointRadius: 5,
              order: -1,
            });
      }),
    )
    .filter((it) => it.data.length > 0);
}

function runsFigure(report, row) {
  const box = h("div.chart-box");
  const controls = h("span");
  const instead = (text) => fill(box, h("p.chart.absent", text));
  seriesOf(report.id, row.test).then(
    ({ points, more }) => {
      if (points.every((it) => it.outcome === "SKIPPED")) {
        return instead("There are no single runs to plot. Those of old sweeps are dropped.");
      }
      const log = h("input", { type: "checkbox", onchange: () => plot.redraw() });
      const plot = chart(`The time of each run of ${row.test}`, () => ({
        datasets: runDatasets(report, points),
        x: axis("round", count, {
          bounds: "data",
          ticks: { precision: 0, maxTicksLimit: 9, includeBounds: false },
        }),
        y: axis("", timeTick, log.checked ? { type: "logarithmic" } : { beginAtZero: true }),
      }));
      fill(controls, h("label.muted", log, " log scale"));
      return fill(box, plot, more > 0 && h("p.muted", `${plural(more, "later run")} not shown.`));
    },
    (error) => instead(error.message),
  );
  return figure(["Time, run by run", controls], box);
}

function ratesFigure(row) {
  const ran = armsOf(row).filter(([, it]) => it.runs > it.skips);
  return (
    ran.length > 0 &&
    figure(
      "Pass rate, with its 95% interval",
      ran.map(([name, it]) => labelledRate(name, it.passes, it.runs - it.skips, name)),
    )
  );
}

function timesTable(row) {
  const change = (key) => {
    const interval = row[`${key}_ratio_interval`];
    return (
      row[`${key}_ratio`] !== undefined && [
        ratio(row[`${key}_ratio`]),
        interval && h("div.muted", `${ratio(interval.low)} to ${ratio(interval.high)}`),
      ]
    );
  };
  const lines = [
    ["fastest", (it) => seconds(it.min_seconds), change("min")],
    ["median", (it) => seconds(it.p50_seconds), change("p50")],
    ["slowest", (it) => seconds(it.max_seconds)],
    ["CPU", (it) => seconds(it.p50_cpu_seconds)],
    ["memory", (it) => bytes(it.peak_memory_bytes)],
  ];
  return (
    armsOf(row).some(([, it]) => it.passes > 0) &&
    h(
      "div.times",
      table(
        [
          ["Passing runs", (line) => line[0]],
          ...armsOf(row).map(([name, tally]) => [name, (line) => line[1](tally), "number"]),
          ...(row.p50_ratio === undefined ? [] : [["ratio", (line) => line[2], "number"]]),
        ],
        lines,
      ),
    )
  );
}

function remarks(row) {
  return [
    ...row.notes,
    row.head?.skip_reason !== undefined && `skipped: ${row.head.skip_reason}`,
    row.head?.retried > 0 && `head was retried in ${plural(row.head.retried, "run")}`,
    row.runs_to_settle !== undefined &&
      `about ${plural(row.runs_to_settle, "more run")} would settle it`,
    row.undecided && "the sweep ended while it still wanted runs of this test",
    !row.blocking &&
      row.failure_rate_below !== undefined &&
      `head fails less than ${percent(row.failure_rate_below)} of the time (95%)`,
    row.freeze && `freeze (${row.freeze.state}): ${row.freeze.reason}; ${freezeTerms(row.freeze)}`,
  ]
    .filter(Boolean)
    .map((text) => h("li", text));
}

// pytest marks the lines about the error with "E", and the failing line with ">".
const toneOfLine = (line) => (/^E( |$)/.test(line) ? "removed" : /^> /.test(line) ? "marked" : "");

function failure(arm, kind, open) {
  return h(
    "div.failure",
    h(
      "details",
      { open },
      h(
        "summary",
        badge(`${arm} failed ${plural(kind.count, "time")}`, "plain"),
        " ",
        h("code", kind.summary),
      ),
      kind.text !== "" && output(kind.text, toneOfLine),
      h(
        "p.facts",
        h("span", `first in round ${kind.round}`),
        h("span", `seed ${kind.seed}`),
        h("span", "fingerprint ", h("code", kind.fingerprint)),
      ),
    ),
    kind.rerun !== "" && command(kind.rerun),
  );
}

// For a test with no failure, which would bring a command of its own.
function rerun({ id, tests }, { test }) {
  const word = /^[\w%+,./:=@-]+$/.test(test) ? test : `'${test.replaceAll("'", "'\\''")}'`;
  return command(`reprise rerun ${id}${tests.length > 1 ? ` ${word}` : ""}`);
}

export function testDetails(report, row) {
  const isImport = row.mode === "import";
  return h(
    "div.details",
    h("ul.remarks", remarks(row)),
    row.suspects.length > 0 &&
      h(
        "div.suspects",
        row.suspects.map((hit) => hitLine(hit, h("span.muted", "probably from"))),
      ),
    h(
      "div.evidence",
      !isImport && runsFigure(report, row),
      h("div", !isImport && ratesFigure(row), timesTable(row)),
    ),
    armsOf(row)
      .reverse()
      .map(([arm, tally]) =>
        tally.failure_kinds.map((kind, place) => failure(arm, kind, arm === "head" && place === 0)),
      ),
    !isImport &&
      row.head?.runs > 0 &&
      armsOf(row).every(([, it]) => it.failures === 0) &&
      rerun(report, row),
    h(
      "p.facts",
      !savedReport &&
        !isImport &&
        h(
          "span",
          h(
            "a",
            { href: address("history", { project: report.summary.project, test: row.test }) },
            "This test's history",
          ),
        ),
      row.picked !== undefined && h("span", `picked: ${row.picked}`),
      row.mode !== "" &&
        h("span", `mode: ${row.mode}`, row.fork_hazard !== "" && `, because ${row.fork_hazard}`),
    ),
  );
}
