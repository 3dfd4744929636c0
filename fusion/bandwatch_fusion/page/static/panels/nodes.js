// A card for each node, with its health, trust and model.

import { getList } from "../api.js";
import { byId, element, fill, meter, name } from "../dom.js";
import * as format from "../format.js";
import { poll } from "../poll.js";
import { jump } from "../scope/view.js";
import { centerNowS, state, update } from "../state.js";

const MOST_NODES = 5000;
const TONES = { up: "good", down: "bad", fault: "bad" };

export function startNodes() {
  let nodes = [];
  poll({
    keys: ["zone", "node"],
    everyMs: () => 2000,
    load: () => getList("nodes", { zone: state.zone }, MOST_NODES),
    show({ items }) {
      nodes = [...items.filter(isTroubled), ...items.filter((node) => !isTroubled(node))];
      const nodeNames = items.map((node) => node.name);
      update({ nodeNames, node: nodeNames.includes(state.node) ? state.node : null });
      fill(byId("nodes"), nodes.map(card));
    },
    lose: () => fill(byId("nodes"), nodes.map((node) => card({ ...node, state: "unknown", up: false }))),
  });
}

/** These come first, so that they are not lost among a hundred others. */
const isTroubled = (node) => node.state !== "up" || node.problems.length > 0;

function card(node) {
  const link = element("button", { class: "link", ...jump({ node: node.name, from: null, to: null }) }, name(node.name));
  const condition = element("span", { class: `state far ${TONES[node.state] ?? "caption"}` }, element("span", { class: "dot" }), node.state);
  const facts = (node.up ? health(node) : lastWord(node)).filter(([, value]) => value);
  return element(
    "article",
    { class: `card node${node.name === state.node ? " shown" : ""}` },
    element("header", {}, element("h3", {}, link), condition),
    node.problems.map((problem) => element("p", { class: "bad" }, problem)),
    node.up && node.trust !== null && trust(node),
    facts.length
      ? element("dl", {}, facts.map(([term, value]) => element("div", {}, element("dt", {}, term), element("dd", {}, value))))
      : element("p", { class: "caption" }, "Copy its file to the node, and run “bandwatch node FILE” there."),
  );
}

const trust = (node) =>
  element("p", {}, meter(node.trust), `Trust ${format.percent(node.trust)} `, element("small", {}, node.trust_reason));

const known = (value, formatted) => value !== null && formatted(value);

function health({ health, method, model, reports, address }) {
  return [
    ["Floor", known(health.floor_db, format.decibels)],
    ["Gain", known(health.gain_db, format.decibels)],
    ["Sweep", known(health.sweep_s, format.duration)],
    ["Listening", known(health.observed_ratio, format.percent)],
    ["Method", method],
    ["Model", model],
    ["Reports", reports.toLocaleString("en")],
    ["CPU", known(health.cpu_celsius, (celsius) => `${Math.round(celsius)} °C`)],
    ["Spooled", health.spool_bytes > 0 && format.plural(health.spool_reports, "report")],
    ["Overloads", health.overloads > 0 && format.plural(health.overloads, "sweep")],
    ["Address", address],
  ];
}

const lastWord = ({ last_seen, model, address }) => [
  ["Last heard", known(last_seen, (time) => `${format.duration(centerNowS() - format.toSeconds(time))} ago`)],
  ["Model", model],
  ["Address", address],
];
