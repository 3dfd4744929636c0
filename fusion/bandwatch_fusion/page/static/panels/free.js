// The best free channels. They are taken away as soon as they may be out of date.

import { excuse, get } from "../api.js";
import { byId, element, fill, name } from "../dom.js";
import * as format from "../format.js";
import { poll } from "../poll.js";
import { zoomLink } from "../scope/view.js";
import { state, viewAsBand, watch } from "../state.js";

export function startFree() {
  const refresh = poll({
    keys: ["zone", "view", "isLive"],
    everyMs: () => 2000,
    load() {
      const wish = { width_hz: byId("width").value, count: byId("count").value || null };
      return get("free", { zone: state.zone, band: viewAsBand(), ...wish });
    },
    show: ({ channels, notes }) => draw(channels, notes),
    lose: (error) => draw([], [excuse(error)]),
  });
  watch(["zone", "isLive"], () => draw([], ["Nothing is known to be free."]));
  byId("wish").addEventListener("change", refresh);
  byId("wish").addEventListener("submit", (event) => event.preventDefault());
}

function draw(channels, notes) {
  const isDoubt = (note) => channels.length > 0 && note.startsWith("Unknown"); // long, and the plots show them too
  const doubts = notes.filter(isDoubt);
  fill(byId("free"), channels.map(row));
  fill(byId("free-note"), state.view && `Within ${format.range(state.view)}. `, notes.filter((note) => !isDoubt(note)).join(" "));
  fill(byId("free-doubts"), doubts.map((note) => element("p", {}, note)));
  byId("free-more").hidden = !doubts.length;
}

function row(channel) {
  const use = channel.used_ratio ? `used ${format.percent(channel.used_ratio)} of the time` : "never seen in use";
  const margin = channel.clearance_hz ? `${format.width(channel.clearance_hz)} margin` : "no margin";
  return element(
    "li",
    {},
    zoomLink(channel),
    channel.name && element("small", {}, name(channel.name)),
    element("small", { class: "far", title: "The margin is the room to the nearest neighbour" }, `${margin}, ${use}`),
  );
}
