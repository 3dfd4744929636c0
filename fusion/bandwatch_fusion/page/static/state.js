// What the panels share. The reader's choices also live in the address, so that a view can be bookmarked.

const ADDRESS_DELAY_MS = 300; // browsers limit how often a page may rewrite it

const asked = new URLSearchParams(location.search);
const askedView = (asked.get("view") ?? "").split("-").map(Number);

export const state = {
  zone: asked.get("zone"),
  node: asked.get("node"), // null for the fused verdict
  view: askedView[0] < askedView[1] ? askedView.slice(0, 2) : null, // [start, stop] in Hz; null for the whole range
  from: asked.get("from"), // an age such as "24h", or Unix seconds; null for live
  to: asked.get("to"),

  status: null, // the center's last answer
  zoneStatus: null, // its part about the zone
  isLive: false, // the center answers, and the zone's verdict is fresh
  clockOffsetS: 0, // the center's clock minus the browser's
  extent: null, // the range of the last unzoomed picture
  signals: [],
  nodeNames: [],
  theme: null,
};

const watchers = [];

export function watch(keys, react) {
  watchers.push({ keys, react });
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => JSON.stringify(state[key]) !== JSON.stringify(changes[key]));
  Object.assign(state, changes);
  for (const { keys, react } of watchers) {
    if (keys.some((key) => changed.includes(key))) react();
  }
}

export const centerNowS = () => Date.now() / 1000 + state.clockOffsetS;

/** The view as the API's `band` parameter. */
export const viewAsBand = () => state.view?.join(":");

function writeAddress() {
  const { node, from, to } = state;
  const zone = state.status?.zones.length === 1 ? null : state.zone;
  const chosen = Object.entries({ zone, node, view: state.view?.join("-"), from, to }).filter(([, value]) => value);
  history.replaceState(null, "", location.pathname + (chosen.length ? `?${new URLSearchParams(chosen)}` : ""));
}

let addressTimer;
watch(["zone", "node", "view", "from", "to"], () => {
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, ADDRESS_DELAY_MS);
});
