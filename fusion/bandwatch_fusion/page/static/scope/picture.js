// Turning the API's answers into what the plots draw.
//
// A picture has a `trace` for the spectrum and `rows` for the waterfall, newest first. Each has `startHz` and `stopHz`,
// and for each of its columns a level in `db` (NaN for none) and a `status`. A row without them was not observed.

import { get } from "../api.js";
import { centerNowS, state } from "../state.js";

export const FREE = 0;
export const OCCUPIED = 1;
const UNOBSERVED = 2;
const STALE = 7;
export const UNKNOWN_BECAUSE = {
  2: "nobody observed it",
  3: "the receiver gave no number",
  4: "probably a spur of the receiver",
  5: "ignored by the plan",
  6: "the receiver was overloaded",
  7: "the data is stale",
  8: "no noise floor to judge by",
  9: "the nodes disagree",
};

const LIVE_ROWS = 160;
const MOST_BINS_AT_ONCE = 3.3e6; // the center unpacks each sweep whole, whatever the view
const PAST_ROWS = 240;
const GAP_PERCENT = 255;
const GAP_PERIODS = 3; // a longer pause between sweeps is drawn as a gap

const decode = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
const frameOf = (answer) => ({ startHz: answer.start_hz, stopHz: answer.stop_hz });

/** The view widened to the edges of bins, so that no bin is smeared over two columns. */
function askedRange() {
  if (!state.view) return {};
  const { bin_hz, ranges } = state.zoneStatus;
  const originHz = (ranges.find((range) => range.stop_hz > state.view[0]) ?? ranges[0]).start_hz;
  const snapped = (hz, round) => Math.max(0, originHz + round((hz - originHz) / bin_hz) * bin_hz);
  return { start_hz: snapped(state.view[0], Math.floor), stop_hz: snapped(state.view[1], Math.ceil) };
}

function rowsOf(answer, field, describe) {
  const [levels, cells] = [decode(answer.levels), decode(answer[field])];
  const dbOf = Float32Array.from({ length: 256 }, (_, level) => (level ? answer.min_db + answer.step_db * (level - 1) : NaN));
  const rows = answer.times_s.map((timeS, index) => {
    const part = (all) => all.subarray(index * answer.columns, (index + 1) * answer.columns);
    const db = new Float32Array(part(levels)).map((level) => dbOf[level]);
    return { ...frameOf(answer), timeS, db, ...describe(part(cells)) };
  });
  return rows.reverse();
}

function peaksOf(rows) {
  const peakDb = new Float32Array(rows[0]?.db.length ?? 0).fill(NaN);
  for (const { db } of rows) {
    for (let column = 0; column < db.length; column++) {
      if (db[column] > peakDb[column] || Number.isNaN(peakDb[column])) peakDb[column] = db[column];
    }
  }
  return peakDb;
}

/** Of very wide sweeps only the last few are fetched, and the waterfall fills as more come. */
function affordableRows() {
  const { bin_hz, ranges } = state.zoneStatus;
  const bins = ranges.reduce((sum, range) => sum + (range.stop_hz - range.start_hz) / bin_hz, 0);
  return Math.min(LIVE_ROWS, Math.ceil(MOST_BINS_AT_ONCE / bins));
}

/** The present. Only sweeps that `earlier` lacks are fetched. */
export async function loadLive(columns, earlier) {
  const query = { zone: state.zone, node: state.node, columns, ...askedRange() };
  const spectrum = await get("spectrum", query);
  const key = JSON.stringify([query, frameOf(spectrum), spectrum.columns]);
  // After the center's clock was set back, what we hold lies in its future.
  const kept = earlier?.key === key && earlier.sweeps[0]?.timeS <= centerNowS() + 1 ? earlier.sweeps : [];
  const frame = { start_hz: spectrum.start_hz, stop_hz: spectrum.stop_hz };
  const answer = await get("waterfall", { ...query, ...frame, rows: affordableRows(), after: kept[0]?.timeS });
  const sweeps = [...rowsOf(answer, "status", (status) => ({ status })), ...kept]
    .filter((sweep) => sweep.db.length === spectrum.columns)
    .slice(0, LIVE_ROWS);
  const numbers = (levels) => Float32Array.from(levels, (db) => db ?? NaN);
  const trace = {
    ...frameOf(spectrum),
    db: numbers(spectrum.power_db),
    floorDb: numbers(spectrum.floor_db),
    peakDb: peaksOf(sweeps),
    status: Uint8Array.from(spectrum.status),
  };
  return { key, trace, sweeps, rows: spacedInTime(sweeps, spectrum.stale), isStale: spectrum.stale, time: spectrum.time };
}

/** A live picture of which nothing can be vouched for any more. */
export function outdated(picture) {
  const trace = { ...picture.trace, status: picture.trace.status.map(() => STALE) };
  return { ...picture, trace, rows: spacedInTime(picture.sweeps, true), isStale: true };
}

/** The sweeps, with empty rows for the time in which there were none. */
function spacedInTime(sweeps, isStale) {
  const pausesS = sweeps.slice(1).map((sweep, index) => sweeps[index].timeS - sweep.timeS);
  const periodS = pausesS.sort((a, b) => a - b)[pausesS.length >> 1] || 1;
  const rows = [];
  let laterS = isStale ? centerNowS() : sweeps[0]?.timeS;
  for (const sweep of sweeps) {
    const periods = Math.round((laterS - sweep.timeS) / periodS);
    for (let missed = 1; periods > GAP_PERIODS && missed < periods && rows.length < LIVE_ROWS; missed++) {
      rows.push({ timeS: laterS - missed * periodS });
    }
    rows.push(sweep);
    laterS = sweep.timeS;
  }
  return Array.from({ length: LIVE_ROWS }, (_, index) => rows[index] ?? {});
}

/** A period of history. Its trace holds the peaks, and is occupied wherever anything ever was. */
export async function loadPast(columns) {
  const { zone, from, to } = state;
  const answer = await get("history/waterfall", { zone, from, to, columns, rows: PAST_ROWS, ...askedRange() });
  const statusOf = (percent) => (percent === GAP_PERCENT ? UNOBSERVED : percent ? OCCUPIED : FREE);
  const rows = rowsOf(answer, "occupancy", (percent) => ({ percent, status: percent.map(statusOf) }));
  const percent = new Float32Array(answer.columns).map((_, column) => {
    const observed = rows.map((row) => row.percent[column]).filter((one) => one !== GAP_PERCENT);
    return observed.length ? observed.reduce((sum, one) => sum + one) / observed.length : GAP_PERCENT;
  });
  const trace = { ...frameOf(answer), db: peaksOf(rows), percent, status: Uint8Array.from(percent, statusOf) };
  return { trace, rows, stepS: answer.step_s };
}
