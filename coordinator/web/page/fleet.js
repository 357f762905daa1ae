// The agents and the queue.
import {
  address,
  badge,
  card,
  empty,
  figures,
  h,
  heading,
  paged,
  section,
  table,
} from "reprise/dom.js";
import { count } from "reprise/format.js";
import { progressMeter } from "reprise/meters.js";
import { ask } from "reprise/source.js";

const TONES = { ready: "good", disconnected: "bad", "set aside": "bad" };

const QUEUE = [
  [
    "Sweep",
    ({ id, project }) => [
      h("a.title", { href: address("sweep", { id }) }, h("code", id)),
      h("div.muted", project),
    ],
    "wraps",
  ],
  ["Progress", (it) => progressMeter(it.progress), "grows"],
  ["Token", (it) => it.submitter, "minor"],
  ["Priority", (it) => it.priority, "number minor"],
  ["Slots", (it) => it.slots, "number"],
];

const AGENTS = [
  ["State", (it) => badge(it.state, TONES[it.state] ?? "warn"), "tight"],
  [
    "Agent",
    (it) => [h("span.title", it.name), it.labels.map((label) => badge(label, "plain.tag"))],
    "grows",
  ],
  [
    "Busy slots",
    ({ busy, slots }) =>
      h(
        "div.slots",
        h("progress", { max: slots, value: busy, "aria-label": "Busy slots" }),
        `${busy} of ${slots}`,
      ),
    "number",
  ],
];

export function fleetPage(view) {
  const paging = {};
  let last;
  view.repeat(1, async () => {
    const { agents, queue } = await ask("fleet");
    const text = JSON.stringify([agents, queue]);
    if (text === last) return;
    last = text;
    const sum = (key) => count(agents.reduce((total, it) => total + it[key], 0));
    // Those that need looking at come first.
    agents.sort(
      (a, b) =>
        (a.state === "ready") - (b.state === "ready") ||
        a.name.localeCompare(b.name, "en", { numeric: true }),
    );
    view.show(
      "Agents",
      heading("Agents and queue"),
      card(
        figures(
          [count(agents.length), "agents"],
          [`${sum("busy")} of ${sum("slots")}`, "slots busy"],
          [count(queue.length), "sweeps in the queue"],
        ),
      ),
      section("Queue", queue.length > 0 ? table(QUEUE, queue) : empty("The queue is empty.")),
      section(
        "Agents",
        agents.length > 0
          ? paged(agents, 200, (some) => table(AGENTS, some), paging)
          : empty("No agent has joined. A local sweep brings its own, which is not listed here."),
      ),
    );
  });
}
