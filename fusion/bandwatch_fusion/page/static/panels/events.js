// The log of events, within the view and the period that the reader has chosen.

import { excuse, getList } from "../api.js";
import { byId, element, fill, name } from "../dom.js";
import * as format from "../format.js";
import { poll } from "../poll.js";
import { zoomLink } from "../scope/view.js";
import { state, viewAsBand, watch } from "../state.js";

const BATCH = 40;
const TONES = {
  node_lost: "bad",
  receiver_down: "bad",
  duplicate_key: "bad",
  spool_full: "bad",
  floor_rise: "warn",
  floor_jump: "warn",
  overload: "warn",
  clock_jump: "warn",
  model_refused: "warn",
  node_back: "good",
  receiver_up: "good",
  model: "good",
};

export function startEvents() {
  const keys = ["zone", "view", "from", "to"];
  let most = BATCH;
  watch(keys, () => (most = BATCH));
  const refresh = poll({
    keys,
    everyMs: () => (most > BATCH ? 30000 : 3000), // a reader who looks back wants the list to hold still
    load() {
      const { zone, from, to } = state;
      const filters = {
        all: { band: viewAsBand() },
        signals: { band: viewAsBand(), kind: "signal" },
        lasting: { band: viewAsBand(), kind: "signal", min_duration_s: 10 },
        others: { kind: Object.keys(TONES) },
      };
      return getList("events", { zone, from, to, ...filters[byId("kinds").value] }, most);
    },
    show: ({ items, hasMore }) => draw(items, hasMore, items.length ? "" : "None was logged here."),
    lose: (error) => draw([], false, excuse(error)),
  });
  byId("kinds").addEventListener("change", refresh);
  byId("older").addEventListener("click", () => {
    most *= 2;
    refresh();
  });
}

function draw(events, hasMore, note) {
  fill(byId("events"), events.map(row));
  fill(byId("events-note"), note);
  byId("older").hidden = !hasMore;
}

function row(event) {
  const time = element("time", { datetime: event.start }, format.moment(format.toSeconds(event.start)));
  return element("li", {}, time, element("span", {}, event.kind === "signal" ? signal(event) : happening(event)));
}

function signal(event) {
  const facts = [
    `${format.width(event.stop_hz - event.start_hz)} wide`,
    event.snr_db !== null && `SNR ${format.decibels(event.snr_db)}`,
    `for ${format.duration(format.toSeconds(event.stop) - format.toSeconds(event.start))}`,
  ];
  const title = event.heard_by.length > 0 && `Heard by ${event.heard_by.join(", ")}`;
  return [zoomLink(event), " ", element("small", { title }, facts.filter(Boolean).join(", "))];
}

function happening({ kind, node, detail }) {
  const title = kind[0].toUpperCase() + kind.slice(1).replaceAll("_", " ");
  return [element("b", { class: TONES[kind] }, title), " ", node && name(node), " ", element("small", {}, name(detail))];
}
