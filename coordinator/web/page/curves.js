// A calibration's curves: how often each statistic is wrong, by threshold.
import { axis, chart, dataset, figure, shareTick } from "reprise/charts.js";
import { card, choice, figures, h, paged, section, table } from "reprise/dom.js";
import { count, percent, seconds } from "reprise/format.js";

const STYLES = [
  ["base", "circle"],
  ["third", "rect"],
  ["head", "triangle"],
  ["muted", "rectRot"],
];

const share = (errors) => (errors?.comparisons > 0 ? `${errors.count}/${errors.comparisons}` : "–");

// `pick` gives the errors of a score, if it has any of this kind.
function curves(label, work, pick) {
  const thresholds = work.statistics[0].scores.map((it) => percent(it.threshold));
  const curve = ({ name, scores }, place) => {
    const data = scores
      .filter((it) => pick(it)?.comparisons > 0)
      .map((it) => ({
        x: percent(it.threshold),
        y: pick(it).count / pick(it).comparisons,
        tip: `${name}, threshold ${percent(it.threshold)}: ${share(pick(it))}`,
      }));
    const [colour, pointStyle] = STYLES[place % STYLES.length];
    return name === "reprise"
      ? dataset(name, "accent", data, { line: true, borderWidth: 3.5, pointRadius: 3.5, order: -1 })
      : dataset(name, colour, data, { line: true, borderWidth: 1.5, pointStyle });
  };
  return chart(`${label} of ${work.name}, by threshold`, () => ({
    datasets: work.statistics.map(curve),
    x: axis("threshold", (_, place) => thresholds[place], { type: "category", labels: thresholds }),
    y: axis("", shareTick, { min: 0, suggestedMax: 0.1 }),
  }));
}

function missesFigure(work) {
  const extras = work.statistics[0].scores[0]?.misses.map((it) => it.extra_percent) ?? [];
  if (extras.length === 0) return null;
  let extra = extras[Math.floor(extras.length / 2)];
  const plot = curves("Misses", work, (it) => it.misses.find((of) => of.extra_percent === extra));
  return figure(
    [
      "Slowdowns that it misses",
      choice(
        `Extra work of ${work.name}`,
        extras.map((it) => [it, `${it}% more work`]),
        extra,
        (value) => {
          extra = Number(value);
          plot.redraw();
        },
      ),
    ],
    plot,
  );
}

function numbers({ statistics }) {
  return h(
    "details",
    h("summary", "The numbers: false alarms, then misses"),
    table(
      [
        ["Statistic", (it) => it.name, "tight"],
        ["Spread", (it) => percent(it.spread), "number"],
        ...statistics[0].scores.map(({ threshold }, place) => [
          `Threshold ${percent(threshold)}`,
          ({ scores }) => [
            share(scores[place].false_alarms),
            scores[place].misses.map((it) => h("div.muted", `+${it.extra_percent}%: ${share(it)}`)),
          ],
          "number",
        ]),
      ],
      statistics,
    ),
  );
}

function workSection(work) {
  return section(
    [work.name, h("span.muted", work.cpu_bound ? " CPU-bound" : " mostly waits")],
    card(
      figures(
        work.smallest_slowdown === undefined
          ? ["none", "slowdown shown reliably"]
          : [
              percent(work.smallest_slowdown),
              `smallest slowdown shown, at threshold ${percent(work.smallest_slowdown_threshold)}`,
            ],
        [seconds(work.p50_seconds), "median"],
        [percent(work.outlier_share), "outliers"],
        [count(work.rounds), "rounds"],
      ),
      work.statistics.length > 0 && [
        h(
          "div.pair",
          figure(
            "False alarms on unchanged work",
            curves("False alarms", work, (it) => it.false_alarms),
          ),
          missesFigure(work),
        ),
        numbers(work),
      ],
    ),
  );
}

export function calibrationSections({ calibration }) {
  return (
    calibration && [
      h(
        "p.lead",
        `Lower is better. A comparison takes ${calibration.window_rounds} rounds; ` +
          "reprise's own rule takes what it needs.",
      ),
      paged(calibration.works, 10, (some) => some.map(workSection)),
    ]
  );
}
