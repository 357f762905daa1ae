// Charts, drawn by Chart.js once they scroll into view, in the colours of the theme.
import { h } from "reprise/dom.js";

const drawers = new WeakMap();

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting || !target.isConnected) observer.unobserve(target);
      if (isIntersecting) drawers.get(target)();
    }
  },
  { rootMargin: "300px" },
);

function discardDetached() {
  for (const it of Object.values(Chart.instances)) {
    if (!it.canvas.isConnected) it.destroy();
  }
}

export function repaintCharts() {
  discardDetached();
  for (const it of Object.values(Chart.instances)) drawers.get(it.canvas)();
}

export function axis(title, tick, more = {}) {
  const { ticks, ...rest } = more;
  return {
    type: "linear",
    title: { display: title !== "", text: title, color: colour("muted"), padding: 0 },
    grid: { color: colour("grid"), drawBorder: false, drawTicks: false },
    ticks: { color: colour("muted"), padding: 8, maxTicksLimit: 6, callback: tick, ...ticks },
    ...rest,
  };
}

// Ticks are round numbers, so they need no rounding.
export function timeTick(value) {
  const [scaled, unit] = value < 1 ? [value * 1e3, "ms"] : [value, "s"];
  return value === 0 ? "0" : `${Number(scaled.toPrecision(4))} ${unit}`;
}

export const shareTick = (value) => `${Number((value * 100).toPrecision(4))}%`;

// `more.line` joins the points. A point's `tip` is its tooltip.
export function dataset(label, colourName, data, more = {}) {
  const { line = false, ...rest } = more;
  return {
    label,
    data,
    showLine: line,
    clip: false,
    borderWidth: line ? 2 : 0,
    borderColor: colour(colourName),
    backgroundColor: colour(colourName),
    pointRadius: data.length > 400 ? 1.5 : 3,
    pointHoverRadius: 5,
    pointHitRadius: 6,
    ...rest,
  };
}

// `describe` gives {datasets, x, y, onPoint}, and is called again whenever the theme changes or
// the result's `redraw` is called. `label` says in words what the chart shows.
export function chart(label, describe) {
  const canvas = h("canvas", { role: "img", "aria-label": label });
  const redraw = () => {
    discardDetached();
    Chart.getChart(canvas)?.destroy();
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    const { datasets, x, y, onPoint } = describe();
    new Chart(canvas, {
      type: "scatter",
      data: { datasets },
      options: {
        animation: false,
        maintainAspectRatio: false,
        layout: { padding: { right: 8 } },
        scales: { x, y },
        onClick: (_, [hit]) => hit && onPoint?.(datasets[hit.datasetIndex].data[hit.index]),
        plugins: {
          legend: {
            display: datasets.filter((it) => it.label !== "").length > 1,
            align: "start",
            position: "bottom",
            labels: {
              color: colour("text"),
              usePointStyle: true,
              boxWidth: 7,
              boxHeight: 7,
              padding: 14,
              filter: (item) => item.text !== "",
            },
          },
          tooltip: {
            displayColors: false,
            filter: (item) => item.raw.tip !== undefined,
            callbacks: { label: (item) => item.raw.tip },
          },
        },
      },
    });
  };
  drawers.set(canvas, redraw);
  observer.observe(canvas);
  return Object.assign(h("div.chart", canvas), { redraw });
}

export const figure = (title, ...children) => h("figure", h("figcaption", title), children);
