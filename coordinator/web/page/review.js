// What `check` read from the change itself: hits, guards, freezes and the choice of tests.
import { address, badge, card, diff, h, paged, section, table } from "reprise/dom.js";
import { ratio } from "reprise/format.js";
import { savedReport } from "reprise/source.js";

const STEP = 25;

export function hitLine(hit, lead) {
  const change =
    hit.rule === "assertion" && hit.old_text === undefined
      ? `- ${hit.text.trim()}`
      : `${hit.old_text === undefined ? "" : `- ${hit.old_text.trim()}\n`}+ ${hit.text.trim()}`;
  const words = [hit.rule, hit.why, hit.label, hit.reason].filter(Boolean);
  return h(
    "div.hit",
    h(
      "p",
      lead,
      " ",
      h("code", `${hit.file}:${hit.line}`),
      " ",
      h("span.muted", words.join(" · ")),
    ),
    diff(change),
  );
}

export function freezeTerms(freeze) {
  return [
    `${freeze.owner}, through ${freeze.expires}`,
    freeze.max_p50_ratio !== undefined && `up to ${ratio(freeze.max_p50_ratio)}`,
    freeze.waives.length > 0 && `waives ${freeze.waives.join(", ")}`,
    freeze.test_gone && "its test is gone",
  ]
    .filter(Boolean)
    .join(", ");
}

function hitsSection({ hits, hits_block: block }) {
  const isBenign = (hit) => hit.class === "benign";
  const toneOf = (hit) => (isBenign(hit) ? "plain" : block ? "bad" : "warn");
  return (
    hits.length > 0 &&
    section(
      "Lines that may hide a flaky test",
      paged(
        [...hits].sort((a, b) => isBenign(a) - isBenign(b)),
        STEP,
        (some) => card(some.map((hit) => hitLine(hit, badge(hit.class, toneOf(hit))))),
      ),
    )
  );
}

function guardsSection({ guards }) {
  const results = [
    ["passes", "good"],
    ["blocks", "bad"],
    ["no verdict", "bad"],
    ["unsure", "warn"],
  ];
  return (
    guards.length > 0 &&
    section(
      "Guards",
      table(
        [
          ["Result", (it) => badge(...(results[it.exit_status] ?? results[2])), "tight"],
          [
            "Guard",
            (it) => [
              it.sweep === undefined || savedReport
                ? h("span.title", it.name)
                : h("a.title", { href: address("sweep", { id: it.sweep }) }, it.name),
              " ",
              it.summary,
              it.details.map((line) => h("div.muted", h("code", line))),
            ],
            "grows",
          ],
        ],
        guards,
      ),
    )
  );
}

function freezesSection({ freezes }) {
  const tones = { active: "plain", expiring: "warn", expired: "bad" };
  return (
    freezes.length > 0 &&
    section(
      "Freezes",
      paged(freezes, STEP, (some) =>
        table(
          [
            ["State", (it) => badge(it.state, tones[it.state]), "tight"],
            [
              "Test",
              (it) => [h("code", it.test), h("div", it.reason), h("div.muted", freezeTerms(it))],
              "grows",
            ],
          ],
          some,
        ),
      ),
    )
  );
}

function linesSection(title, lines) {
  return (
    lines.length > 0 &&
    section(
      title,
      paged(lines, STEP, (some) => card(some.map((line) => h("p", h("code", line))))),
    )
  );
}

// {blocking, others}: the sections that belong with the findings, and the rest.
export function reviewSections(review) {
  if (!review) return {};
  const sections = [
    [hitsSection(review), review.hits_block && review.hits.some((it) => it.class !== "benign")],
    [guardsSection(review), review.guards.some((it) => it.exit_status !== 0)],
    [freezesSection(review), review.freezes.some((it) => it.state === "expired")],
    [linesSection("Freezes and settings that the change edits", review.edits), true],
    [linesSection("Changed code that led to no test", review.unmapped), true],
    [
      linesSection(
        "Tests left out for lack of time",
        review.picks.filter((it) => it.left_out).map((it) => it.selector),
      ),
      true,
    ],
  ];
  const where = (urgent) => sections.filter((it) => it[1] === urgent).map(([it]) => it);
  return { blocking: where(true), others: where(false) };
}
