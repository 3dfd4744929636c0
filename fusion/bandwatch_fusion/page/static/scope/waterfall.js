// The lower plot: time runs down. The verdict picks a cell's hue and the level its shade. Unknown cells show the hatch.

import * as format from "../format.js";
import { GUTTER_PX, SHADES, clipToPlot, gutterLabel, palette, surface } from "./paint.js";
import { FREE, OCCUPIED } from "./picture.js";

const LABEL_EVERY_PX = 48;
const FAINTEST = 0.2; // how much of its hue a cell of history has, if it was seldom and weakly occupied

let painted = {}; // zooming redraws often, and only stretches this

export function drawWaterfall(canvas, picture, scale) {
  const plot = surface(canvas);
  const { context, width, height, x } = plot;
  const { rows, trace, stepS } = picture;
  const label = !stepS ? format.clock : rows.length * stepS > 3 * 86400 ? format.day : format.minute;
  for (let y = 6; y < height - 6; y += LABEL_EVERY_PX) {
    const { timeS } = rowAt(rows, y / height);
    if (timeS) gutterLabel(plot, label(timeS), y);
  }
  clipToPlot(plot);
  context.fillStyle = palette().hatch;
  context.fillRect(GUTTER_PX, 0, width, height);
  if (!rows.length) return;
  if (painted.picture !== picture || painted.colours !== palette()) {
    painted = { picture, colours: palette(), image: paint(rows, trace.status.length, scale) };
  }
  context.imageSmoothingEnabled = rows.length > canvas.height; // dropping rows would hide a short burst
  context.drawImage(painted.image, x(trace.startHz), 0, x(trace.stopHz) - x(trace.startHz), height);
}

export const rowAt = (rows, share) => rows[Math.floor(share * rows.length)] ?? {};

function paint(rows, columns, [lowDb, highDb]) {
  const { freeShades, occupiedShades } = palette();
  const image = new ImageData(columns, rows.length);
  const pixels = image.data;
  rows.forEach(({ db, status, percent }, row) => {
    for (let column = 0; column < (status?.length ?? 0); column++) {
      if (status[column] !== FREE && status[column] !== OCCUPIED) continue;
      const level = Math.min(Math.max((db[column] - lowDb) / (highDb - lowDb), 0), 1) || 0;
      const shade = 4 * Math.round(level * (SHADES - 1));
      let hue = status[column] === OCCUPIED ? 1 : 0;
      if (hue && percent) hue = Math.min(1, Math.max(FAINTEST, percent[column] / 25, 3 * level - 0.6));
      const at = 4 * (row * columns + column);
      for (let channel = 0; channel < 4; channel++) {
        pixels[at + channel] = hue * occupiedShades[shade + channel] + (1 - hue) * freeShades[shade + channel];
      }
    }
  });
  const canvas = new OffscreenCanvas(columns, rows.length);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
