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
    show: ({ channels, notes }) => draw(channels, notes.join(" ")),
    lose: (error) => draw([], excuse(error)),
  });
  watch(["zone", "isLive"], () => draw([], "Nothing is known to be free."));
  byId("wish").addEventListener("change", refresh);
  byId("wish").addEventListener("submit", (event) => event.preventDefault());
}

function draw(channels, note) {
  fill(byId("free"), channels.map(row));
  fill(byId("free-note"), state.view && `Within ${format.range(state.view)}. `, note);
}

function row(channel) {
  const use = channel.used_ratio
    ? `, used ${format.percent(channel.used_ratio)} of the time`
    : element("span", { class: "unused" }, ", never seen in use");
  return element(
    "li",
    {},
    zoomLink(channel),
    channel.name && element("small", {}, name(channel.name)),
    element("small", { class: "far" }, `${format.width(channel.clearance_hz)} clear`, use),
  );
}
