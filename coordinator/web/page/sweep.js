// One sweep's report: the conclusion, what blocks, and then the rest.
import { calibrationSections } from "reprise/curves.js";
import { bisectionSection, explanationSection, gateSection } from "reprise/causes.js";
import { card, figures, fill, h, heading, output, paged, section } from "reprise/dom.js";
import { count, moment, plural, seconds, short, titleOf } from "reprise/format.js";
import { progressMeter, resultOf } from "reprise/meters.js";
import { reviewSections } from "reprise/review.js";
import { ask, savedReport } from "reprise/source.js";
import { ListState, testList } from "reprise/tests.js";

function conclusionOf({ summary, tests, calibration, explanation, bisection, gate }) {
  const unfinished = {
    running: "Still running: these are the runs so far",
    cancelled: "Stopped early: these are the runs so far",
    failed: "No verdict",
  }[summary.state];
  if (unfinished) return unfinished;
  if (summary.exit_status === 2) return "No verdict";
  if (bisection) {
    return bisection.culprit ? `The culprit is ${short(bisection.culprit)}` : "No culprit found";
  }
  if (explanation) {
    const { length } = explanation.causes;
    return length > 0 ? `${plural(length, "cause")} found` : "No cause found";
  }
  if (gate?.unstable.length > 0 && gate.baseline.cmd) return "The runs differ";
  if (summary.blocking > 0) {
    return `${plural(summary.blocking, "finding")} ${summary.blocking === 1 ? "blocks" : "block"}`;
  }
  if (summary.exit_status === 1) return "A finding blocks";
  if (summary.exit_status === 0) return calibration ? "Calibrated" : "Nothing blocks";
  const unsure = tests.filter((row) => row.verdict === "unsure").length;
  return unsure > 0 ? `Unsure of ${plural(unsure, "test")}` : "Unsure";
}

function overview(report, meter) {
  const { id, summary, agents } = report;
  return [
    // The hits of a scan are no sweep.
    id === ""
      ? heading("Scan")
      : heading(
          titleOf(report),
          h("span", summary.kind || "sweep", " ", h("code", id)),
          summary.project,
          moment(summary.created),
          summary.schedule !== undefined && `schedule ${summary.schedule}`,
          `seed ${summary.seed}`,
        ),
    h(
      `div.card.conclusion.${resultOf(summary)[1]}`,
      h("div.verdict", h("p", conclusionOf(report)), summary.state === "running" && meter),
      id !== "" &&
        figures(
          [count(summary.tests), summary.tests === 1 ? "test" : "tests"],
          [count(summary.runs), "runs"],
          [count(agents.length), agents.length === 1 ? "agent" : "agents"],
          summary.state !== "running" && [seconds(summary.seconds), "in all"],
        ),
    ),
    report.error !== undefined && output(report.error),
  ];
}

function agentsSection({ agents }) {
  const toolchain = (it) =>
    h(
      "details",
      h("summary", `${it.arm}: Python ${it.python}, ${plural(it.packages.length, "package")}`),
      h("p.muted", it.packages.join(", ")),
    );
  // A bisection's further arms would make a long list.
  const agent = (it) =>
    h("div.agent", h("span.title", it.name), it.toolchains.slice(0, 2).map(toolchain));
  return (
    agents.length > 0 &&
    section(
      "Agents",
      paged(agents, 20, (some) => card(some.map(agent))),
    )
  );
}

function body(report, lists) {
  const blocking = report.tests.filter((row) => row.blocking);
  const others = report.tests.filter((row) => !row.blocking);
  const review = reviewSections(report.review);
  // A command's fingerprints are its whole result.
  const isCommand = Boolean(report.gate?.baseline?.cmd);
  return [
    isCommand && gateSection(report.gate),
    explanationSection(report.explanation),
    bisectionSection(report.bisection),
    blocking.length > 0 && testList("Blocking findings", report, blocking, lists.blocking),
    !isCommand && gateSection(report.gate),
    review.blocking,
    report.notes.length > 0 &&
      section(
        "Notes",
        card(
          report.notes.map((note) => (note.trim().includes("\n") ? output(note) : h("p", note))),
        ),
      ),
    calibrationSections(report),
    others.length > 0 &&
      testList(blocking.length > 0 ? "Other tests" : "Tests", report, others, lists.others),
    review.others,
    agentsSection(report),
  ];
}

// `extra` stands below the report.
export function sweepPage(view, id = view.parameters.id ?? "", extra = null) {
  const { test } = view.parameters;
  const lists = { blocking: new ListState(3, test), others: new ListState(0, test) };
  const meter = h("div");
  const show = (report) =>
    view.show(
      `${conclusionOf(report)} · ${report.id || "scan"}`,
      overview(report, meter),
      body(report, lists),
      extra,
    );
  if (savedReport) return show(savedReport);

  let shown;
  async function load() {
    const report = await ask("report", { id });
    const { state, runs } = report.summary;
    const first = shown === undefined;
    if (shown?.state !== "running" && !first) return true;
    // A running sweep is drawn anew only if it has news, and not under the viewer's selection.
    if (first || state !== "running" || (runs !== shown.runs && getSelection().isCollapsed)) {
      shown = report.summary;
      show(report);
    }
    if (first && state === "running") view.repeat(1, follow);
    return state !== "running";
  }

  async function follow() {
    const progress = await ask("progress", { id });
    if (progress) fill(meter, progressMeter(progress));
    return !progress && load();
  }

  return view.repeat(5, load);
}
