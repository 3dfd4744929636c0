// What both plots need: a sharp canvas, the theme's colours, and the map from frequency to pixels.

import { state } from "../state.js";
import { shownRange } from "./view.js";

export const GUTTER_PX = 54; // on the left, for the labels of both plots
export const SHADES = 256;
const HATCH_PX = 7;

const palettes = {};

/** The colours of the style sheet. */
export function palette() {
  return (palettes[state.theme] ??= readPalette());
}

function readPalette() {
  const probe = document.body.appendChild(document.createElement("span"));
  function colour(name) {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  }
  const stops = (name, count) => Array.from({ length: count }, (_, index) => colour(`${name}-${index}`));
  const colours = {
    ...Object.fromEntries(["line", "text", "muted", "occupied", "free"].map((name) => [name, colour(name)])),
    hatch: hatch(colour("unknown"), colour("unknown-stripe")),
    freeShades: shades(stops("free", 3)),
    occupiedShades: shades(stops("occupied", 4)),
  };
  probe.remove();
  return colours;
}

/** The RGBA bytes of a gradient. */
function shades(stops) {
  const context = new OffscreenCanvas(SHADES, 1).getContext("2d");
  const gradient = context.createLinearGradient(0, 0, SHADES, 0);
  stops.forEach((stop, index) => gradient.addColorStop(index / (stops.length - 1), stop));
  context.fillStyle = gradient;
  context.fillRect(0, 0, SHADES, 1);
  return context.getImageData(0, 0, SHADES, 1).data;
}

function hatch(ground, stripe) {
  const context = new OffscreenCanvas(HATCH_PX, HATCH_PX).getContext("2d");
  context.fillStyle = ground;
  context.fillRect(0, 0, HATCH_PX, HATCH_PX);
  context.fillStyle = stripe;
  for (let x = 0; x < HATCH_PX; x++) context.fillRect(x, HATCH_PX - 1 - x, 1, 1);
  return context.createPattern(context.canvas, "repeat");
}

/** A cleared canvas to draw on in CSS pixels, with `x(hz)`. */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  const [startHz, stopHz] = shownRange();
  const x = (hz) => GUTTER_PX + ((hz - startHz) / (stopHz - startHz)) * (width - GUTTER_PX);
  return { context, width, height, x };
}

/** Keep all further drawing out of the gutter. */
export function clipToPlot({ context, width, height }) {
  context.beginPath();
  context.rect(GUTTER_PX, 0, width - GUTTER_PX, height);
  context.clip();
}

export function gutterLabel({ context }, text, y) {
  context.fillStyle = palette().muted;
  context.textAlign = "right";
  context.fillText(text, GUTTER_PX - 6, y, GUTTER_PX - 6);
}

/** At most about `count` round values within a range, and their step. */
export function ticks(low, high, count) {
  const rough = (high - low) / Math.max(count, 1);
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((one) => one >= rough);
  const first = Math.ceil(low / step);
  return { step, values: Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step) };
}
