// Numbers and times, spelt as the text reports spell them.
import { h } from "reprise/dom.js";

export const count = (number) => number.toLocaleString("en");

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const short = (commit) => commit.slice(0, 7);

export const ratio = (value) => `×${Number(Number(value).toPrecision(3))}`;

export function seconds(value) {
  if (value === undefined) return "–";
  if (value < 0.00995) return `${(value * 1e3).toFixed(1)} ms`;
  if (value < 0.9995) return `${Math.round(value * 1e3)} ms`;
  if (value < 59.95) return `${value.toFixed(1)} s`;
  const whole = Math.round(value);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

// Only all is 100%, and only none is 0%.
export function percent(share) {
  if (share === undefined) return "–";
  if (share < 0.0995) return `${Number((share * 100).toPrecision(2))}%`;
  if (share >= 0.995 && share < 1) return `${Math.floor(share * 1e4) / 100}%`;
  return `${Math.round(share * 100)}%`;
}

export function bytes(value) {
  if (value === undefined) return "–";
  return value < 1e9 ? `${Math.round(value / 1e6)} MB` : `${(value / 1e9).toFixed(1)} GB`;
}

// In the viewer's time zone.
export function moment(timestamp) {
  const date = new Date(timestamp);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return h(
    "time",
    { datetime: timestamp, title: timestamp },
    date.toLocaleString(undefined, {
      year,
      month: "short",
      day: "numeric",
      hour: "2-digit",
      minute: "2-digit",
      hourCycle: "h23",
    }),
  );
}

const TITLES = {
  gate: "Gate on",
  explain: "Causes on",
  bisect: "Bisection of",
  calibration: "Calibration on",
};

// Such as "main 3f2a91c → work tree", or "Gate on 3f2a91c".
export function titleOf({ id, summary: { kind, arms, commit } }) {
  if (kind === "calibration" && commit === "") return "Calibration";
  const trees = [...new Set(arms)].join(" → ");
  return trees === "" ? id : [TITLES[kind], trees].filter(Boolean).join(" ");
}
