// A calibration's curves: how often each statistic is wrong, by threshold.
import { axis, chart, dataset, figure, shareTick } from "reprise/charts.js";
import { card, choice, figures, h, paged, section, table } from "reprise/dom.js";
import { count, percent, seconds } from "reprise/format.js";

const STYLES = [
  ["base", "circle"],
  ["third", "rect"],
  ["head", "triangle"],
  ["accent", "rectRot"],
];

const share = (errors) => (errors?.comparisons > 0 ? `${errors.count}/${errors.comparisons}` : "–");

// `errorsOf` gives a statistic's [label on the x axis, errors].
function curves(label, work, xTitle, errorsOf) {
  const curve = (statistic, place) => {
    const { name } = statistic;
    const data = errorsOf(statistic)
      .filter(([, it]) => it.comparisons > 0)
      .map(([x, it]) => ({
        x,
        y: it.count / it.comparisons,
        tip: `${name}, ${xTitle} ${x}: ${share(it)}`,
      }));
    const [colour, pointStyle] = STYLES[place % STYLES.length];
    return name === "reprise"
      ? dataset(name, "text", data, { line: true, borderWidth: 3, pointRadius: 3.5, order: -1 })
      : dataset(name, colour, data, { line: true, borderWidth: 1.5, pointStyle });
  };
  return chart(`${label} of ${work.name}, by ${xTitle}`, () => {
    const labels = errorsOf(work.statistics[0]).map(([x]) => x);
    return {
      datasets: work.statistics.map(curve),
      x: axis(xTitle, (place) => labels[place], { type: "category", labels, offset: true }),
      y: axis("", shareTick, { min: 0, suggestedMax: 0.25 }),
    };
  });
}

function alarmsFigure(work) {
  return figure(
    "False alarms on unchanged work",
    curves("False alarms", work, "threshold", ({ scores }) =>
      scores.map((it) => [percent(it.threshold), it.false_alarms]),
    ),
  );
}

function missesFigure(work) {
  const { scores } = work.statistics[0];
  if (scores.every((it) => it.misses.length === 0)) return null;
  let chosen = 0;
  const plot = curves("Misses", work, "extra work", (statistic) =>
    statistic.scores[chosen].misses.map((it) => [`+${it.extra_percent}%`, it]),
  );
  const options = scores.map((it, place) => [place, `at threshold ${percent(it.threshold)}`]);
  return figure(
    [
      "Slowdowns missed",
      choice(`Threshold for ${work.name}`, options, chosen, (value) => {
        chosen = Number(value);
        plot.redraw();
      }),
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
        h("div.pair", alarmsFigure(work), missesFigure(work)),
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
