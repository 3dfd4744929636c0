// Occupancy over time, as bars. Time that nobody observed is hatched, and a bar opens its time in the waterfall.

import { excuse, get } from "../api.js";
import { byId, element, fill } from "../dom.js";
import * as format from "../format.js";
import { poll } from "../poll.js";
import { jump } from "../scope/view.js";
import { centerNowS, state, viewAsBand } from "../state.js";

const YOUNG_S = 7200; // a shorter history would be only a bar or two by the hour
const TOPS = [0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1]; // whose halves are whole percents too
const FEWEST_MINUTES = 6;
const RECORDING_S = 30; // the longest that a center takes to write its summaries
const WELL_OBSERVED = 0.5;

export function startOccupancy() {
  const menu = byId("step");
  let isChosen = false;
  const refresh = poll({
    keys: ["zone", "view"],
    everyMs: () => (menu.selectedIndex === 0 ? 5000 : 30000),
    load() {
      const { since } = state.status.history;
      if (!isChosen) menu.selectedIndex = since && centerNowS() - format.toSeconds(since) > YOUNG_S ? 1 : 0;
      const [step, from] = menu.value.split(" ");
      return get("history/occupancy", { zone: state.zone, band: viewAsBand(), step, from });
    },
    show,
    lose: (error) => fill(byId("occupancy"), element("p", { class: "empty" }, excuse(error))),
  });
  menu.addEventListener("change", () => {
    isChosen = true;
    refresh();
  });
}

/** Without a step that history has had no time to record, and without most of the minutes before the first bar. */
function trimmed(points, stepS) {
  const isGap = (point) => point.occupancy_ratio === null;
  const last = points.at(-1);
  const due = isGap(last) && centerNowS() - format.toSeconds(last.time) < RECORDING_S ? points.slice(0, -1) : points;
  const first = stepS === 60 ? due.findIndex((point) => !isGap(point)) : 0;
  return due.slice(Math.max(0, Math.min(first, due.length - FEWEST_MINUTES)));
}

function show({ points: all, step_s }) {
  const points = trimmed(all, step_s);
  const top = TOPS.find((share) => points.every((point) => point.occupancy_ratio <= share)) ?? 1;
  const label = points.length * step_s > 2 * 86400 ? format.day : format.minute;
  const timeAt = (share) => label(format.toSeconds(points[0].time) + share * points.length * step_s);
  const parts = [4, 3, 5].find((count) => points.length % count === 0) ?? 4; // so that labels fall between bars
  const spans = (texts) => texts.map((text) => element("span", {}, text));
  fill(byId("occupancy-caption"), state.view ? format.range(state.view) : "of the whole range");
  fill(
    byId("occupancy"),
    element("div", { class: "shares" }, spans([top, top / 2, 0].map(format.percent))),
    element("div", { class: "bars" }, withGapsJoined(points).map((one) => (one.steps ? gap(one) : bar(one, step_s, top)))),
    element("div", { class: "times" }, spans(Array.from({ length: parts + 1 }, (_, part) => timeAt(part / parts)))),
  );
}

function withGapsJoined(points) {
  const joined = [];
  for (const point of points) {
    if (point.occupancy_ratio !== null) joined.push(point);
    else if (joined.at(-1)?.steps) joined.at(-1).steps += 1;
    else joined.push({ steps: 1 });
  }
  return joined;
}

const gap = ({ steps }) =>
  element("div", { class: "gap", "--steps": steps, title: "Not observed" }, element("span", {}, "Not observed"));

function bar(point, stepS, top) {
  const startS = format.toSeconds(point.time);
  const occupied = `${format.percent(point.occupancy_ratio)} occupied`;
  return element("button", {
    class: point.observed_ratio < WELL_OBSERVED && "partial",
    title: `${format.dayAndMinute(startS)}: ${occupied}, observed for ${format.percent(point.observed_ratio)} of the time`,
    "--share": point.occupancy_ratio / top,
    ...jump({ node: null, from: String(startS), to: String(startS + stepS) }),
  });
}
