// Small pictures of one value: a verdict, a rate with its interval, a sweep's progress.
import { badge, h } from "reprise/dom.js";
import { count, percent, plural, seconds } from "reprise/format.js";

// In order of precedence.
export const VERDICTS = [
  "silenced",
  "skipped",
  "removed",
  "broken",
  "flaky",
  "masked",
  "slower",
  "unsure",
  "inherited",
  "fixed",
  "faster",
  "ok",
];

const BLOCKING = ["silenced", "broken", "flaky", "masked", "slower"];

export function verdictBadge(verdict, blocking = BLOCKING.includes(verdict)) {
  const good = VERDICTS.indexOf(verdict) >= VERDICTS.indexOf("fixed");
  return badge(verdict, blocking ? "bad" : good ? "good" : "warn");
}

// [text, tone]
export function resultOf({ kind, state, blocking, exit_status: status }) {
  if (state === "running") return [state, "live"];
  if (state !== "finished") return [state, state === "failed" ? "bad" : "plain"];
  const sought = { bisect: "culprit", explain: "cause" }[kind];
  if (sought && status < 2) {
    return status === 1 ? [`${sought} found`, "bad"] : [`no ${sought}`, "plain"];
  }
  if (blocking > 0) return [`${count(blocking)} blocking`, "bad"];
  return (
    [
      ["clean", "good"],
      ["blocks", "bad"],
      ["no verdict", "bad"],
    ][status] ?? ["unsure", "warn"]
  );
}

// Wilson's, at 95%.
export function intervalOf(hits, tries) {
  const z = 1.959964;
  const centre = hits + (z * z) / 2;
  const reach = z * Math.sqrt((hits * (tries - hits)) / tries + (z * z) / 4);
  return {
    low: hits === 0 ? 0 : (centre - reach) / (tries + z * z),
    high: hits === tries ? 1 : (centre + reach) / (tries + z * z),
  };
}

export const span = ({ low, high }) => `${percent(low)} to ${percent(high)}`;

// A dot at `rate` on a line from 0 to 1, within a band for its interval.
export function rateBar(rate, interval, tone) {
  const at = (share) => `${share * 100}%`;
  const label = `${percent(rate)}, likely ${span(interval)}`;
  return h(
    `span.rate.${tone}`,
    { role: "img", "aria-label": label, title: label },
    h("span.band", { style: { left: at(interval.low), right: at(1 - interval.high) } }),
    h("span.dot", { style: { left: at(rate) } }),
  );
}

export function labelledRate(label, hits, tries, tone) {
  const interval = intervalOf(hits, tries);
  return h(
    "div.labelled-rate",
    h(`span.key.${tone}`, label),
    h("span", h("b", percent(hits / tries)), ` ${count(hits)}/${count(tries)}`),
    h("span.muted", span(interval)),
    rateBar(hits / tries, interval, tone),
  );
}

export function progressMeter({ done, planned, failures, seconds_left: left, activity }) {
  const words = [
    planned > 0 && `${count(done)} of ${plural(planned, "round")}`,
    failures > 0 && `${count(failures)} failed`,
    left !== undefined && `about ${seconds(Math.ceil(left))} left`,
    activity.split("\n")[0],
  ]
    .filter(Boolean)
    .join(" · ");
  return h(
    "div.progress",
    h("progress", { max: Math.max(planned, 1), value: done, "aria-label": "Progress" }),
    h("span.muted", words),
  );
}
