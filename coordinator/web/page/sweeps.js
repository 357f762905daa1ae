// The list of sweeps, with the progress of those that run.
import { address, badge, command, fill, h, heading, searchBox, table } from "reprise/dom.js";
import { count, moment, seconds, titleOf } from "reprise/format.js";
import { progressMeter, resultOf } from "reprise/meters.js";
import { ask } from "reprise/source.js";

const STEP = 100;
const MOST_FOLLOWED = 20;

const ended =
  (show) =>
  ({ summary }) =>
    summary.state === "running" ? "" : show(summary);

const COLUMNS = [
  ["Result", (it) => badge(...resultOf(it.summary)), "tight"],
  [
    "Sweep",
    ({ id, summary, progress }) => [
      h("a.title", { href: address("sweep", { id }) }, titleOf({ id, summary })),
      h(
        "div.facts",
        h("span", summary.kind || "sweep", " ", h("code", id)),
        h("span", summary.project),
        summary.schedule !== undefined && h("span", `schedule ${summary.schedule}`),
      ),
      progress && progressMeter(progress),
    ],
    "grows",
  ],
  ["Tests", ended((it) => count(it.tests)), "number minor"],
  ["Runs", ended((it) => count(it.runs)), "number minor"],
  ["Took", ended((it) => seconds(it.seconds)), "number minor"],
  ["Started", (it) => moment(it.summary.created), "number minor"],
];

// The queue lacks the local sweeps that other commands run, so each of those is asked.
async function addProgress(sweeps) {
  const running = sweeps.filter((it) => it.summary.state === "running");
  if (running.length === 0) return;
  const queue = new Map((await ask("fleet")).queue.map((it) => [it.id, it.progress]));
  await Promise.all(
    running.map(async (it, place) => {
      it.progress =
        queue.get(it.id) ?? (place < MOST_FOLLOWED ? await ask("progress", { id: it.id }) : null);
    }),
  );
}

function matches({ id, summary }, search) {
  return [
    id,
    summary.kind,
    summary.project,
    summary.commit,
    summary.schedule,
    ...summary.arms,
    resultOf(summary)[0],
  ]
    .join(" ")
    .toLowerCase()
    .includes(search.toLowerCase());
}

export function sweepsPage(view) {
  let limit = STEP;
  let search = "";
  let sweeps = [];
  let last;
  const list = h("div.paged");
  const draw = () =>
    fill(
      list,
      table(
        COLUMNS,
        sweeps.filter((it) => matches(it, search)),
      ),
      sweeps.length === limit &&
        h("button.more", { "data-key": "more", onclick: more }, "Show older sweeps"),
    );
  const top = h(
    "div.top",
    heading("Sweeps"),
    searchBox("Filter the sweeps", "", (text) => {
      search = text;
      draw();
    }),
  );

  async function load() {
    const fresh = (await ask("sweeps", { limit })).sweeps;
    await addProgress(fresh);
    const text = JSON.stringify(fresh);
    if (text === last) return;
    last = text;
    sweeps = fresh;
    draw();
    if (sweeps.length === 0) {
      view.show(
        "Sweeps",
        heading("Sweeps"),
        h(
          "div.card.empty",
          h("p", "No sweeps yet. The first one will appear here as soon as it starts."),
          command("reprise sweep"),
        ),
      );
    } else if (!list.isConnected) {
      view.show("Sweeps", top, list);
    }
  }

  function more() {
    limit *= 2;
    view.attempt(load);
  }

  view.repeat(1, load);
}
