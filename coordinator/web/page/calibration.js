// The newest calibration, and the way to older ones.
import { address, command, h, heading, section, table } from "reprise/dom.js";
import { count, moment } from "reprise/format.js";
import { ask } from "reprise/source.js";
import { sweepPage } from "reprise/sweep.js";

const SWEEPS_SEARCHED = 5000;

export function calibrationPage(view) {
  view.repeat(5, async () => {
    const [newest, ...older] = (await ask("sweeps", { limit: SWEEPS_SEARCHED })).sweeps.filter(
      ({ summary }) => summary.kind === "calibration" && summary.state === "finished",
    );
    if (newest) {
      sweepPage(
        view,
        newest.id,
        older.length > 0 &&
          section(
            "Earlier calibrations",
            table(
              [
                [
                  "Started",
                  ({ id, summary }) =>
                    h("a.title", { href: address("sweep", { id }) }, moment(summary.created)),
                  "tight",
                ],
                ["Project", (it) => it.summary.project, "grows"],
                ["Runs", (it) => count(it.summary.runs), "number"],
              ],
              older.slice(0, 50),
            ),
          ),
      );
    } else {
      view.show(
        "Calibration",
        heading("Calibration"),
        h(
          "div.card.empty",
          h("p", "No calibration yet. One shows how small a slowdown these machines can find."),
          command("reprise calibrate"),
        ),
      );
    }
    return true;
  });
}
