// The spectrum and the waterfall together: fetching their picture, and drawing it when anything changes.

import { Refusal, excuse } from "../api.js";
import { byId, fill } from "../dom.js";
import * as format from "../format.js";
import { poll } from "../poll.js";
import { state, update, watch } from "../state.js";
import { GUTTER_PX } from "./paint.js";
import { loadLive, loadPast, outdated } from "./picture.js";
import { drawReadout } from "./readout.js";
import { drawSpectrum } from "./spectrum.js";
import { shownRange } from "./view.js";
import { drawWaterfall } from "./waterfall.js";

const MOST_COLUMNS = 2048;
const SCALE_STEP_DB = 5;
const LEAST_SCALE_DB = 15; // so that plain noise does not fill the plot
const NOTHING = { trace: { startHz: 0, stopHz: 1, db: [], status: [] }, rows: [] };

let picture = null;
let scale = [-50, -20];
let stamp = "";
let pointer = null;
let isDrawDue = false;

export function startScope() {
  const plots = byId("plots");
  const columns = () => Math.min(MOST_COLUMNS, Math.max(1, Math.floor((plots.clientWidth - GUTTER_PX) * devicePixelRatio)));
  watch(["zone"], () => update({ extent: null }));
  watch(["zone", "node", "from", "to"], () => present(null, "Loading…"));
  watch(["isLive"], () => {
    if (!state.isLive && !state.from && picture) present(outdated(picture), remark(outdated(picture)));
  });
  poll({
    keys: ["zone", "node", "view", "from", "to", "isLive"],
    everyMs: () => (state.from ? 15000 : 400),
    isReady: () => state.zoneStatus && plots.clientWidth,
    load: () => (state.from ? loadPast(columns()) : loadLive(columns(), picture)),
    show,
    lose(error) {
      const kept = state.from || error instanceof Refusal ? null : picture && outdated(picture);
      present(kept, excuse(error));
    },
  });

  watch(["view", "theme"], drawSoon);
  new ResizeObserver(drawSoon).observe(plots);
  for (const type of ["pointermove", "pointerdown", "pointerleave", "pointercancel"]) {
    plots.addEventListener(type, (event) => {
      // A finger leaves as it lifts, which is when its owner wants to read.
      const isGone = type === "pointercancel" || (type === "pointerleave" && event.pointerType !== "touch");
      pointer = isGone ? null : { x: event.clientX, y: event.clientY };
      drawReadout(picture, pointer);
    });
  }
  addEventListener("scroll", () => drawReadout(picture, (pointer = null)));
}

function show(loaded) {
  if (!state.view) update({ extent: [loaded.trace.startHz, loaded.trace.stopHz] });
  scale = scaleFor(loaded.trace);
  present(loaded, remark(loaded));
}

function remark({ isStale, time, trace }) {
  if (state.from) return trace.db.some(Number.isFinite) ? "" : "Nobody observed this range in this period.";
  if (!isStale) return "";
  return time ? `Stale: the last sweep is from ${format.moment(format.toSeconds(time))}.` : "No sweep yet.";
}

/** Round limits around the levels. They hold still until the levels leave them, or come to fill too little of them. */
function scaleFor({ db, peakDb = [] }) {
  const levels = [...db, ...peakDb].filter(Number.isFinite);
  if (!levels.length) return scale;
  const [least, most] = [Math.min(...levels), Math.max(...levels)];
  const low = Math.floor(least / SCALE_STEP_DB) * SCALE_STEP_DB;
  const high = Math.max(Math.ceil(most / SCALE_STEP_DB) * SCALE_STEP_DB, low + LEAST_SCALE_DB);
  const holds = scale[0] <= low && high <= scale[1] && scale[1] - scale[0] <= high - low + SCALE_STEP_DB;
  return holds ? scale : [low, high];
}

function present(newPicture, newStamp) {
  [picture, stamp] = [newPicture, newStamp];
  drawSoon();
}

function drawSoon() {
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

function draw() {
  isDrawDue = false;
  fill(byId("stamp"), stamp);
  if (!byId("plots").clientWidth) return;
  drawSpectrum(byId("spectrum"), (picture ?? NOTHING).trace, scale);
  drawWaterfall(byId("waterfall"), picture ?? NOTHING, scale);
  drawReadout(picture, pointer);
  fill(byId("caption"), format.range(shownRange()), caption());
}

function caption() {
  if (picture?.stepS) return ` · peaks, ${format.duration(picture.stepS)} a row`;
  return picture?.time && ` · swept at ${format.moment(format.toSeconds(picture.time))}`;
}
