// The range of frequencies in view, and the ways to change it.

import { element } from "../dom.js";
import * as format from "../format.js";
import { state, update } from "../state.js";

const FEWEST_BINS = 16;
const CONTEXT = 8; // a view of one signal is so many times as wide as the signal

/** The range of the last unzoomed picture, or else of the zone's plan. */
export function wholeRange() {
  const { ranges } = state.zoneStatus;
  return state.extent ?? [ranges[0].start_hz, ranges.at(-1).stop_hz];
}

export const shownRange = () => state.view ?? wholeRange();

/** Show a range, moved and limited to fit within the whole. */
export function setView(startHz, stopHz) {
  const [lowHz, highHz] = wholeRange();
  const spanHz = Math.round(Math.max(stopHz - startHz, FEWEST_BINS * state.zoneStatus.bin_hz));
  const firstHz = Math.round(Math.max(lowHz, Math.min((startHz + stopHz - spanHz) / 2, highHz - spanHz)));
  update({ view: spanHz >= highHz - lowHz - 1 ? null : [firstHz, firstHz + spanHz] });
}

/** Magnify by a factor, holding still what lies at this share of the width. */
export function zoom(factor, share = 0.5) {
  const [startHz, stopHz] = shownRange();
  const spanHz = Math.max((stopHz - startHz) / factor, FEWEST_BINS * state.zoneStatus.bin_hz);
  const heldHz = startHz + share * (stopHz - startHz);
  setView(heldHz - share * spanHz, heldHz + (1 - share) * spanHz);
}

/** Move by a share of the width. */
export function pan(share) {
  if (!state.view) return;
  const byHz = share * (state.view[1] - state.view[0]);
  setView(state.view[0] + byHz, state.view[1] + byHz);
}

export function showAround(startHz, stopHz) {
  const marginHz = ((CONTEXT - 1) / 2) * Math.max(stopHz - startHz, FEWEST_BINS * state.zoneStatus.bin_hz);
  const [lowHz, highHz] = wholeRange();
  const kept = Math.min(marginHz, (highHz - lowHz - (stopHz - startHz)) / 4); // so that a wide one still zooms in
  setView(startHz - kept, stopHz + kept);
}

/** The attributes of a button that makes these changes to the state, and brings the plots into sight. */
export const jump = (changes) => ({ "data-jump": JSON.stringify(changes) });

/** A range's centre, as a button that zooms in on it. */
export const zoomLink = ({ start_hz, stop_hz }) =>
  element("button", { class: "link", ...jump({ around: [start_hz, stop_hz] }) }, format.frequency((start_hz + stop_hz) / 2));
