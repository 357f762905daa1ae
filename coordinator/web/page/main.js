// The frame around the pages, and the choice of page from the address.
import { calibrationPage } from "reprise/calibration.js";
import { repaintCharts } from "reprise/charts.js";
import { address, fill, h, heading, output } from "reprise/dom.js";
import { fleetPage } from "reprise/fleet.js";
import { historyPage } from "reprise/history.js";
import { schedulesPage } from "reprise/schedules.js";
import { signInForm } from "reprise/sign_in.js";
import { recall, Refusal, remember, savedReport, secretIn } from "reprise/source.js";
import { sweepPage } from "reprise/sweep.js";
import { sweepsPage } from "reprise/sweeps.js";

const PAGES = new Map([
  ["", { draw: sweepsPage, tab: "Sweeps" }],
  ["sweep", { draw: sweepPage }],
  ["history", { draw: historyPage, tab: "History" }],
  ["schedules", { draw: schedulesPage, tab: "Schedules" }],
  ["fleet", { draw: fleetPage, tab: "Agents" }],
  ["calibration", { draw: calibrationPage, tab: "Calibration" }],
]);

const main = document.querySelector("main");
const trouble = document.getElementById("trouble");
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
let current;

// One visit to one page. Once the viewer has gone on, it shows nothing more.
class View {
  constructor(parameters) {
    this.parameters = parameters;
  }

  show(title, ...children) {
    if (this !== current) return;
    document.title = `${title} · reprise`;
    fill(main, children);
  }

  // Calls `step` now, and again until it gives true. It rests while the tab is hidden, and for
  // longer after a slow step, so that a large sweep does not keep the coordinator busy.
  async repeat(seconds, step) {
    for (let first = true; this === current; first = false) {
      const began = performance.now();
      if ((first || !document.hidden) && (await this.attempt(step))) return;
      const rest = Math.max(seconds * 1000, 4 * (performance.now() - began));
      await new Promise((resolve) => setTimeout(resolve, Math.min(rest, 60_000)));
    }
  }

  // Gives what `step` gives; after an error, whether it is pointless to try again.
  async attempt(step) {
    try {
      const done = await step();
      if (this === current) trouble.hidden = true;
      return done;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (this === current) this.refused(error);
      return !error.mayPass;
    }
  }

  refused(error) {
    if (error.isOfToken) {
      remember("token", "");
      route(error.message);
    } else if (error.mayPass) {
      trouble.textContent = `${error.message.split("\n")[0]} What you see may be out of date.`;
      trouble.hidden = false;
    } else {
      this.show(
        "Not found",
        heading("There is nothing to show here"),
        output(error.message),
        h("p", h("a", { href: address("") }, "All sweeps")),
      );
    }
  }
}

function applyTheme() {
  document.documentElement.dataset.theme =
    recall("theme") || (systemIsDark.matches ? "dark" : "light");
  repaintCharts();
}

function switchTheme() {
  const dark = document.documentElement.dataset.theme !== "dark";
  // To choose the system's theme is to follow it again.
  remember("theme", dark === systemIsDark.matches ? "" : dark ? "dark" : "light");
  applyTheme();
}

function signOut() {
  remember("token", "");
  route();
}

function drawBar(name, signedIn) {
  const tabs = [...PAGES]
    .filter(([, page]) => page.tab)
    .map(([key, page]) =>
      h(
        "a",
        { href: address(key), "aria-current": key === (name === "sweep" ? "" : name) && "page" },
        page.tab,
      ),
    );
  fill(
    document.getElementById("bar"),
    h("button.skip", { onclick: () => main.focus() }, "Skip to the content"),
    h("span.brand", "reprise"),
    signedIn && h("nav", { "aria-label": "Pages" }, tabs),
    h(
      "span.tools",
      h("button.quiet", { onclick: switchTheme, "data-key": "theme" }, "Theme"),
      signedIn && h("button.quiet", { onclick: signOut }, "Sign out"),
    ),
  );
}

// `complaint` is why the last token was refused.
function route(complaint = "") {
  if (!savedReport && location.hash.startsWith("#token=")) {
    remember("token", secretIn(location.hash) ?? "");
    history.replaceState(null, "", address(""));
  }
  const [, name = "", query] = location.hash.match(/^#\/(\w*)\??(.*)/s) ?? [];
  const view = new View(Object.fromEntries(new URLSearchParams(query)));
  const signedIn = !savedReport && recall("token") !== "";
  current = view;
  trouble.hidden = true;
  drawBar(name, signedIn);
  if (!signedIn && !savedReport) {
    view.show(
      "Sign in",
      signInForm(complaint, () => route()),
    );
    main.querySelector("input").focus();
    return;
  }
  fill(main, h("p.loading", "Loading…"));
  (savedReport ? sweepPage : (PAGES.get(name) ?? PAGES.get("")).draw)(view);
}

addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  route();
});
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.focus();
});
systemIsDark.addEventListener("change", applyTheme);
applyTheme();
route();
