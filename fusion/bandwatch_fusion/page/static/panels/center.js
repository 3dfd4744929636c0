// The center as a whole: its token, its zones, whether its data is fresh, and the figures at the top.

import { Refusal, get, hasToken, keepToken } from "../api.js";
import { byId, element, fill, fillMenu } from "../dom.js";
import * as format from "../format.js";
import { poll } from "../poll.js";
import { centerNowS, state, update } from "../state.js";

const STATUS_PATIENCE_MS = 4000; // the longest that a hung center can pass for live

let isLocked = false;

export function startCenter() {
  const refresh = poll({
    keys: ["zone"],
    everyMs: () => 1000,
    isReady: () => !isLocked,
    load: () => get("status", {}, STATUS_PATIENCE_MS),
    show,
    lose,
  });

  function unlock(token) {
    keepToken(token);
    isLocked = false;
    refresh();
  }

  // The fragment never reaches a server or its logs, and is taken out of the address at once.
  function takeTokenFromAddress() {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    if (!token) return;
    history.replaceState(null, "", location.pathname + location.search);
    unlock(token);
  }

  takeTokenFromAddress();
  addEventListener("hashchange", takeTokenFromAddress);
  byId("unlock").addEventListener("submit", (event) => {
    event.preventDefault();
    unlock(byId("token").value);
  });
  byId("zone").addEventListener("change", ({ target }) => {
    const zoneStatus = state.status.zones.find((zone) => zone.name === target.value);
    update({ zone: target.value, zoneStatus, node: null, view: null });
  });
}

function show(status) {
  const { zones } = status;
  const zone = zones.find((one) => one.name === state.zone) ?? zones.find((one) => one.nodes_enrolled) ?? zones[0];
  const clockOffsetS = format.toSeconds(status.time) - Date.now() / 1000;
  const isNew = !zone.nodes_enrolled && !status.history.since;
  showPage(true);
  document.querySelector("main").classList.toggle("is-new", isNew);
  update({ status, zone: zone.name, zoneStatus: zone, isLive: !zone.stale, clockOffsetS });

  fillMenu(byId("zone"), zones.map((one) => [one.name, one.name]), zone.name);
  byId("zone").hidden = zones.length < 2;
  byId("welcome").hidden = zone.nodes_enrolled > 0;
  fill(byId("enroll-command"), enrollCommand(zone.name));
  fill(byId("version"), `bandwatch ${status.version}`);
  const problems = status.problems.map((problem) => notice("bad", "", problem));
  if (!zone.nodes_enrolled) announce("", "No nodes", problems);
  else if (!zone.stale) announce("good", "Live", problems);
  else announce("warn", zone.last_verdict ? "Stale" : "Waiting", [staleNotice(zone), ...problems]);
  showFigures({ isAnswering: true });
}

function lose(error) {
  isLocked = error instanceof Refusal && error.needsToken;
  update({ isLive: false, ...(isLocked && { zoneStatus: null }) });
  if (isLocked) {
    showPage(false);
    byId("token-refused").hidden = !hasToken();
    byId("token").select();
    return announce("", "Locked", []);
  }
  if (state.zoneStatus) showFigures({ isAnswering: false });
  if (!error) return announce("", "Updating", []);
  const since = state.status ? ` What you see dates from ${format.moment(format.toSeconds(state.status.time))}.` : "";
  const headline = error instanceof Refusal ? `The center cannot answer: ${error.message}.` : "The center does not answer.";
  announce("bad", "Offline", [notice("bad", headline, `${since} Nothing is known to be free. Trying again…`)]);
}

function showPage(isOpen) {
  document.querySelector("main").hidden = !isOpen;
  byId("unlock").hidden = isOpen;
}

function announce(tone, word, notices) {
  byId("pulse").className = `pulse ${tone}`;
  fill(byId("pulse"), word);
  fill(byId("notices"), notices);
  document.title = word === "Live" ? "bandwatch" : `${word} · bandwatch`;
}

const notice = (tone, headline, text) => element("p", { class: `notice ${tone}` }, element("b", {}, headline), text);

function staleNotice(zone) {
  const advice = zone.nodes_up
    ? " Nodes are connected, but send no sweeps: see Nodes below."
    : ` Start one with its file: “bandwatch node FILE”. It must reach port ${state.status.uplink_port} here,` +
      " which “bandwatch doctor FILE” tests.";
  if (!zone.last_verdict) return notice("warn", "No node is reporting yet.", advice);
  const since = format.moment(format.toSeconds(zone.last_verdict));
  return notice("warn", "The data is stale.", ` The last sweep is from ${since}, so nothing is known to be free.${advice}`);
}

function enrollCommand(zone) {
  const word = /^[\w.-]+$/.test(zone) ? zone : `'${zone.replaceAll("'", "'\\''")}'`;
  return `bandwatch enroll attic${zone === "default" ? "" : ` --zone=${word}`}`;
}

function showFigures({ isAnswering }) {
  const { zoneStatus: zone, isLive } = state;
  const { since, size_bytes } = state.status.history;
  const figures = [
    [isLive && String(zone.signals), zone.signals === 1 ? "signal on air" : "signals on air"],
    [isLive && zone.occupancy_ratio !== null && format.percent(zone.occupancy_ratio), "occupied"],
    [isAnswering && `${zone.nodes_up} of ${zone.nodes_enrolled}`, "nodes up"],
    [since && format.duration(centerNowS() - format.toSeconds(since)), `of history, ${format.bytes(size_bytes)}`],
  ];
  const card = ([value, label]) =>
    element("p", { class: "card" }, element("strong", {}, value || format.NONE), " ", element("span", {}, label));
  fill(byId("figures"), figures.map(card));
}
