// One test's pass rate and time, commit by commit.
import { axis, chart, colour, dataset, figure, shareTick, timeTick } from "reprise/charts.js";
import { address, h } from "reprise/dom.js";
import { moment, seconds, short } from "reprise/format.js";
import { intervalOf } from "reprise/meters.js";

// A commit keeps the place where it was first measured, so that an old base that is measured again
// does not look like a recovery. Results that do not count each stand by themselves.
function byCommit(points) {
  const groups = new Map();
  for (const point of points) {
    const key = point.aside === "" && point.commit !== "" ? point.commit : point;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(point);
  }
  return [...groups.values()].map((group, x) => {
    const sum = (key) => group.reduce((total, it) => total + it[key], 0);
    const times = group.flatMap((it) => it.p50_seconds ?? []).sort((a, b) => a - b);
    return {
      ...group.at(-1),
      x,
      passes: sum("passes"),
      ran: sum("passes") + sum("failures"),
      time: times[Math.floor(times.length / 2)],
    };
  });
}

function band(steps) {
  const edge = (side, more) =>
    dataset(
      "",
      "accent-soft",
      steps
        .filter((it) => it.aside === "" && it.ran > 0)
        .map((it) => ({ x: it.x, y: intervalOf(it.passes, it.ran)[side] })),
      {
        line: true,
        borderWidth: 0,
        pointRadius: 0,
        pointHoverRadius: 0,
        pointHitRadius: 0,
        order: 1,
        ...more,
      },
    );
  return [edge("low"), edge("high", { fill: "-1" })];
}

export function trends(test, points) {
  const steps = byCommit(points);
  const labels = steps.map((it) => short(it.commit));
  const trend = (title, { value, tip, y, extra = () => [] }) => {
    const data = (counted) =>
      steps
        .filter((it) => (it.aside === "") === counted && Number.isFinite(value(it)))
        .map((it) => ({
          x: it.x,
          y: value(it),
          sweep: it.sweep,
          tip: [`${it.label}: ${tip(it)}`, moment(it.created).textContent],
        }));
    return figure(
      title,
      chart(`${title} of ${test}`, () => ({
        datasets: [
          dataset("commits", "accent", data(true), { line: true }),
          dataset("not counted", "muted", data(false), {
            backgroundColor: colour("surface"),
            borderWidth: 1.5,
          }),
          ...extra(),
        ].filter((it) => it.data.length > 0),
        x: axis("", (place) => labels[place], {
          type: "category",
          labels,
          offset: true,
          ticks: { maxRotation: 0, autoSkipPadding: 12 },
        }),
        y: y(),
        onPoint: ({ sweep }) => {
          if (sweep) location.hash = address("sweep", { id: sweep, test });
        },
      })),
    );
  };
  return h(
    "div.pair",
    trend("Pass rate, with its 95% interval", {
      value: (it) => it.passes / it.ran,
      tip: (it) => `${it.passes}/${it.ran} passed`,
      y: () => axis("", shareTick, { min: 0, max: 1 }),
      extra: () => band(steps),
    }),
    trend("Median time", {
      value: (it) => it.time,
      tip: (it) => seconds(it.time),
      y: () => axis("", timeTick, { min: 0 }),
    }),
  );
}
