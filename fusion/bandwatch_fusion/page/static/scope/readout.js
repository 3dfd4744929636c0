// What lies under the pointer.

import { byId, element, fill, name } from "../dom.js";
import * as format from "../format.js";
import { hearers } from "../panels/signals.js";
import { state } from "../state.js";
import { GUTTER_PX } from "./paint.js";
import { FREE, OCCUPIED, UNKNOWN_BECAUSE } from "./picture.js";
import { shownRange } from "./view.js";
import { rowAt } from "./waterfall.js";

const OFFSET_PX = 14;

/** `pointer` is in the window's coordinates, or null. */
export function drawReadout(picture, pointer) {
  const [readout, crosshair] = [byId("readout"), byId("crosshair")];
  const plots = byId("plots").getBoundingClientRect();
  const [x, y] = pointer ? [pointer.x - plots.left, pointer.y - plots.top] : [];
  readout.hidden = crosshair.hidden = !(picture && x >= GUTTER_PX && x < plots.width && y >= 0 && y < plots.height);
  if (readout.hidden) return;

  const [startHz, stopHz] = shownRange();
  const hz = startHz + ((x - GUTTER_PX) / (plots.width - GUTTER_PX)) * (stopHz - startHz);
  const waterfall = byId("waterfall").getBoundingClientRect();
  const isOnTrace = pointer.y < waterfall.top;
  const line = isOnTrace ? picture.trace : rowAt(picture.rows, (pointer.y - waterfall.top) / waterfall.height);
  fill(readout, describe(line, hz), isOnTrace && !state.from && !state.node && signalAt(hz));

  const fitsRight = x + OFFSET_PX + readout.offsetWidth < plots.width;
  crosshair.style.left = `${x}px`;
  readout.style.left = `${Math.max(0, fitsRight ? x + OFFSET_PX : x - OFFSET_PX - readout.offsetWidth)}px`;
  readout.style.top = `${Math.max(0, y - OFFSET_PX - readout.offsetHeight)}px`;
}

function describe(line, hz) {
  const column = Math.floor(((hz - line.startHz) / (line.stopHz - line.startHz)) * line.status?.length);
  const [db, floorDb] = [line.db?.[column], line.floorDb?.[column]];
  const levels = [
    Number.isFinite(db) && `${line.percent ? "peak " : ""}${format.decibels(db)}`,
    Number.isFinite(floorDb) && `floor ${format.decibels(floorDb)}`,
  ];
  return [
    element("b", {}, format.frequency(hz)),
    verdict(line.status?.[column], line.percent?.[column]),
    element("small", {}, levels.filter(Boolean).join(", ")),
    line.timeS && element("small", {}, (line.percent ? format.dayAndMinute : format.moment)(line.timeS)),
  ];
}

function verdict(status, percent) {
  const key = (kind, text) => element("span", { class: `key ${kind}` }, text);
  if (status === FREE) return key("free", percent === undefined ? "Free" : "Free while observed");
  if (status === OCCUPIED) return key("occupied", percent ? `Occupied ${format.percent(percent / 100)} of the time` : "Occupied");
  return key("unknown", `Unknown: ${UNKNOWN_BECAUSE[status] ?? "nobody observed it"}`);
}

function signalAt(hz) {
  const signal = state.signals.find((one) => one.active && one.start_hz <= hz && hz < one.stop_hz);
  if (!signal) return null;
  const facts = `${format.width(signal.stop_hz - signal.start_hz)} wide, SNR ${format.decibels(signal.snr_db)}`;
  return [element("small", {}, signal.name && [name(signal.name), ", "], facts), hearers(signal.heard_by)];
}
