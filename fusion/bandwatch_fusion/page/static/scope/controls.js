// The menus and buttons that choose what the plots show.

import { byId, fillMenu } from "../dom.js";
import * as format from "../format.js";
import { centerNowS, state, update, watch } from "../state.js";
import { setView, showAround, wholeRange, zoom } from "./view.js";

const on = (id, type, react) => byId(id).addEventListener(type, react);

export function startControls() {
  on("source", "change", ({ target }) => update({ node: target.value || null }));
  on("period", "change", choosePeriod);
  on("moments", "change", chooseMoments);
  on("band", "change", ({ target }) => target.value && setView(...JSON.parse(target.value)));
  on("go", "submit", goToFrequency);
  on("frequency", "input", ({ target }) => target.setCustomValidity(""));
  on("zoom-in", "click", () => zoom(2));
  on("zoom-out", "click", () => zoom(1 / 2));
  on("zoom-reset", "click", () => update({ view: null }));
  document.addEventListener("click", followJump);
  watch(["node", "nodeNames", "from", "view", "zoneStatus"], drawMenus);
  watch(["from", "to"], drawPeriod);
  drawPeriod();
}

function drawMenus() {
  const nodes = state.nodeNames.map((name) => [name, `Node: ${name}`]);
  fillMenu(byId("source"), [["", "All nodes, fused"], ...nodes], state.node ?? "");
  byId("source").disabled = Boolean(state.from); // history is kept of the fused verdict
  byId("zoom-out").disabled = byId("zoom-reset").disabled = !state.view;
  const bands = state.zoneStatus?.bands ?? [];
  const options = bands.map((band) => [JSON.stringify([band.start_hz, band.stop_hz]), band.name]);
  fillMenu(byId("band"), [["", "Go to band"], ...options], "");
  byId("band").hidden = bands.length < 2;
}

function drawPeriod() {
  byId("period").value = state.to ? "chosen" : (state.from ?? "");
  byId("moments").hidden = !state.to;
  byId("scope").classList.toggle("is-past", Boolean(state.from));
  for (const end of ["from", "to"]) {
    const date = new Date(Number(state[end]) * 1000);
    // The field has no zone, and shows its number as if it were UTC.
    const shownMs = date.getTime() - date.getTimezoneOffset() * 60e3;
    if (state.to && byId(end).valueAsNumber !== shownMs) byId(end).valueAsNumber = shownMs;
  }
}

function choosePeriod({ target: { value } }) {
  if (value !== "chosen") return update({ node: null, from: value || null, to: null });
  const toS = Math.ceil(centerNowS() / 3600) * 3600;
  update({ node: null, from: String(toS - 86400), to: String(toS) });
}

function chooseMoments() {
  const [fromS, toS] = ["from", "to"].map((end) => new Date(byId(end).value) / 1000);
  if (fromS >= 0 && toS >= 0) update({ from: String(fromS), to: String(toS) });
}

function goToFrequency(event) {
  event.preventDefault();
  const field = byId("frequency");
  const isInRange = (hz) => wholeRange()[0] <= hz && hz <= wholeRange()[1];
  const hz = format.parseFrequency(field.value, isInRange);
  if (isInRange(hz)) return showAround(hz, hz);
  field.setCustomValidity(`Give a frequency from ${format.range(wholeRange())}.`);
  field.reportValidity();
}

function followJump({ target }) {
  const button = target.closest("[data-jump]");
  if (!button) return;
  const { around, ...changes } = JSON.parse(button.dataset.jump);
  if (around) showAround(...around);
  update(changes);
  byId("scope").scrollIntoView({ block: "nearest" });
}
