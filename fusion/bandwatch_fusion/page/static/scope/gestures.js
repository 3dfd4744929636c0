// Zooming and moving by wheel, drag, pinch and keys.

import { byId } from "../dom.js";
import { state, update } from "../state.js";
import { GUTTER_PX } from "./paint.js";
import { pan, zoom } from "./view.js";

const WHEEL_PX_PER_DOUBLING = 300;
const PINCH_PX_PER_DOUBLING = 70; // a touchpad's pinch comes as small turns of the wheel, with Ctrl held
const SCROLLING_MS = 300; // a wheel that has just scrolled the page goes on scrolling it
const KEYS = {
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(1 / 2),
  0: () => update({ view: null }),
  ArrowLeft: () => pan(-0.2),
  ArrowRight: () => pan(0.2),
};

export function startGestures() {
  const plots = byId("plots");
  const held = new Map(); // each pressed pointer's place
  let scrolledMs = -Infinity;

  function shareAt({ clientX }) {
    const { left, width } = plots.getBoundingClientRect();
    return (clientX - left - GUTTER_PX) / (width - GUTTER_PX);
  }

  addEventListener("scroll", (event) => (scrolledMs = event.timeStamp));
  plots.addEventListener("wheel", (event) => {
    const isScrolling = event.timeStamp - scrolledMs < SCROLLING_MS || (!state.view && event.deltaY > 0);
    if (isScrolling && !event.ctrlKey) return;
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX / plots.clientWidth);
    else zoom(2 ** (-event.deltaY / (event.ctrlKey ? PINCH_PX_PER_DOUBLING : WHEEL_PX_PER_DOUBLING)), shareAt(event));
  });
  plots.addEventListener("dblclick", (event) => zoom(3, shareAt(event)));

  plots.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    held.set(event.pointerId, shareAt(event));
    plots.setPointerCapture(event.pointerId);
  });
  plots.addEventListener("lostpointercapture", (event) => held.delete(event.pointerId));
  plots.addEventListener("pointermove", (event) => {
    if (!held.has(event.pointerId)) return;
    const [before, now] = [held.get(event.pointerId), shareAt(event)];
    const [, other] = [...held].find(([id]) => id !== event.pointerId) ?? [];
    held.set(event.pointerId, now);
    if (other === undefined) pan(before - now);
    else if ((now - other) / (before - other) > 0) zoom((now - other) / (before - other), other);
  });

  plots.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(KEYS, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    KEYS[event.key]();
  });
}
