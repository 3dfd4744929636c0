// The table of signals, and who heard them.

import { excuse, getList } from "../api.js";
import { byId, element, fill, meter, name } from "../dom.js";
import * as format from "../format.js";
import { poll } from "../poll.js";
import { zoomLink } from "../scope/view.js";
import { state, update, watch } from "../state.js";

const MOST_FETCHED = 5000;
const MOST_ROWS = 200;
const MOST_HEARERS = 6;

export function startSignals() {
  poll({
    keys: ["zone", "isLive"],
    everyMs: () => 2000,
    load: () => getList("signals", { zone: state.zone }, MOST_FETCHED),
    show({ items, hasMore }) {
      update({ signals: items });
      draw(hasMore ? `There are over ${format.plural(MOST_FETCHED, "signal")}. These are the lowest in frequency.` : "");
    },
    lose(error) {
      update({ signals: [] });
      draw(excuse(error));
    },
  });
  let lastNote = "";
  watch(["view"], () => draw(lastNote));

  function draw(note) {
    lastNote = note;
    const [startHz, stopHz] = state.view ?? [-Infinity, Infinity];
    const inView = state.signals.filter((signal) => signal.stop_hz > startHz && signal.start_hz < stopHz);
    fill(byId("signals"), inView.slice(0, MOST_ROWS).map(row));
    fill(byId("signals-caption"), `of the last minutes${state.view ? `, ${format.range(state.view)}` : ""}`);
    fill(byId("signals-note"), note || remark(inView.length));
  }
}

function remark(count) {
  if (count > MOST_ROWS) return `Zoom in to see the other ${count - MOST_ROWS}.`;
  if (count) return "";
  return state.isLive ? "No signal was heard here." : "Unknown, as no node is reporting.";
}

function row(signal) {
  const title = signal.active ? "On the air now" : `Last heard at ${format.moment(format.toSeconds(signal.last_seen))}`;
  return element(
    "tr",
    { class: !signal.active && "off" },
    element(
      "td",
      {},
      element("span", { class: "dot", role: "img", title }),
      zoomLink(signal),
      signal.name && element("small", {}, name(signal.name)),
    ),
    element("td", { class: "number" }, format.width(signal.stop_hz - signal.start_hz)),
    element("td", { class: "number" }, format.decibels(signal.snr_db)),
    element("td", {}, meter(signal.on_ratio), format.percent(signal.on_ratio)),
    element("td", {}, hearers(signal.heard_by)),
  );
}

/** The nodes that hear a signal best. */
export function hearers(snrByNode) {
  const ranked = Object.entries(snrByNode).sort(([, a], [, b]) => b - a);
  if (!ranked.length) return element("span", { class: "caption" }, "all nodes together");
  const chip = (label, figure) => element("span", { class: "chip", title: label }, name(label), " ", element("b", {}, figure));
  const shown = ranked.slice(0, MOST_HEARERS).sort(([a], [b]) => a.localeCompare(b));
  return element(
    "span",
    { class: "chips" },
    shown.map(([node, snrDb]) => chip(node, format.signed(Math.round(snrDb)))),
    ranked.length > shown.length && chip("others", String(ranked.length - shown.length)),
  );
}
