// The upper plot: levels, a strip with the verdict on each frequency, and the axis.

import * as format from "../format.js";
import { GUTTER_PX, clipToPlot, gutterLabel, palette, surface, ticks } from "./paint.js";
import { FREE, OCCUPIED } from "./picture.js";
import { shownRange } from "./view.js";

const TOP_PX = 8;
const STRIP_PX = 8;
const AXIS_PX = 24;
const THINNEST_PX = 1.5; // of a verdict that is not free, so that it never vanishes

export function drawSpectrum(canvas, trace, [lowDb, highDb]) {
  const plot = surface(canvas);
  const bottom = plot.height - AXIS_PX - STRIP_PX - 3;
  const columnHz = (trace.stopHz - trace.startHz) / trace.status.length;
  Object.assign(plot, {
    bottom,
    y: (db) => bottom - ((db - lowDb) / (highDb - lowDb)) * (bottom - TOP_PX),
    edge: (column) => plot.x(trace.startHz + column * columnHz),
  });
  drawAxes(plot, ticks(lowDb, highDb, bottom / 34).values);
  clipToPlot(plot);
  const areas = verdictAreas(plot, trace);
  drawStrip(plot, areas, trace);
  drawLevels(plot, areas, trace);
}

function drawAxes(plot, levelsDb) {
  const { context, width, height, bottom, x, y } = plot;
  for (const db of levelsDb) {
    gutterLabel(plot, `${format.signed(db)} dB`, y(db));
    context.fillStyle = palette().line;
    context.fillRect(GUTTER_PX, Math.round(y(db)), width, 1);
  }
  gutterLabel(plot, "MHz", height - AXIS_PX / 2);
  const { step, values } = ticks(...shownRange(), (width - GUTTER_PX) / 64);
  const decimals = Math.max(0, -Math.floor(Math.log10(step / 1e6) + 1e-9));
  context.textAlign = "center";
  for (const hz of values) {
    context.fillStyle = palette().line;
    context.fillRect(Math.round(x(hz)), TOP_PX, 1, bottom - TOP_PX);
    const label = (hz / 1e6).toFixed(decimals);
    const half = context.measureText(label).width / 2;
    context.fillStyle = palette().muted;
    context.fillText(label, Math.min(Math.max(x(hz), GUTTER_PX + half), width - half), height - AXIS_PX / 2);
  }
}

/** The full-height stripes of each verdict, as paths to clip by. */
function verdictAreas({ height, edge }, { status }) {
  const areas = { free: new Path2D(), unknown: new Path2D(), occupied: new Path2D() };
  let first = 0;
  for (let column = 1; column <= status.length; column++) {
    if (status[column] === status[first]) continue;
    const verdict = { [FREE]: "free", [OCCUPIED]: "occupied" }[status[first]] ?? "unknown";
    const width = edge(column) - edge(first);
    areas[verdict].rect(edge(first), 0, verdict === "free" ? width : Math.max(width, THINNEST_PX), height);
    first = column;
  }
  return areas;
}

function within(context, area, draw) {
  context.save();
  context.clip(area);
  draw();
  context.restore();
}

/** Neighbours that meet within a pixel would show a seam. */
const onPixel = (x) => Math.round(x * devicePixelRatio) / devicePixelRatio;

function drawStrip({ context, width, height, bottom, edge }, areas, { percent }) {
  const top = height - AXIS_PX - STRIP_PX;
  function band(style) {
    context.fillStyle = style;
    context.fillRect(0, top, width, STRIP_PX);
  }
  band(palette().hatch);
  within(context, areas.free, () => band(palette().free));
  within(context, areas.unknown, () => {
    band(palette().hatch);
    context.globalAlpha = 0.7;
    context.fillRect(0, TOP_PX, width, bottom - TOP_PX);
  });
  within(context, areas.occupied, () => {
    context.clearRect(0, top, width, STRIP_PX);
    if (!percent) return band(palette().occupied);
    // In history, what was seldom occupied is pale.
    context.fillStyle = palette().occupied;
    percent.forEach((share, column) => {
      context.globalAlpha = Math.min(1, 0.25 + share / 40);
      const [left, right] = [edge(column), edge(column + 1)].map(onPixel);
      context.fillRect(left, top, right - left, STRIP_PX);
    });
  });
}

/** A line through the levels, broken where there are none, and the area under it. */
function curve({ edge, y, bottom }, levelsDb) {
  const [line, under] = [new Path2D(), new Path2D()];
  levelsDb.forEach((db, column) => {
    if (Number.isNaN(db)) return;
    if (!Number.isFinite(levelsDb[column - 1])) {
      line.moveTo(edge(column), y(db));
      under.moveTo(edge(column), bottom);
      under.lineTo(edge(column), y(db));
    }
    for (const path of [line, under]) path.lineTo(edge(column + 0.5), y(db));
    if (!Number.isFinite(levelsDb[column + 1])) {
      for (const path of [line, under]) path.lineTo(edge(column + 1), y(db));
      under.lineTo(edge(column + 1), bottom);
    }
  });
  return { line, under };
}

function drawLevels(plot, areas, trace) {
  const { context } = plot;
  const colours = palette();
  function stroke(path, style, alpha, lineWidth) {
    Object.assign(context, { strokeStyle: style, globalAlpha: alpha, lineWidth, lineJoin: "bevel" });
    context.stroke(path);
  }
  if (trace.peakDb) stroke(curve(plot, trace.peakDb).line, colours.muted, 0.4, 1);
  const { line, under } = curve(plot, trace.db);
  for (const [verdict, alpha] of [["free", 0.1], ["unknown", 0], ["occupied", 0.3]]) {
    within(context, areas[verdict], () => {
      Object.assign(context, { fillStyle: colours[verdict] ?? colours.muted, globalAlpha: alpha });
      context.fill(under);
      stroke(line, context.fillStyle, 1, 1);
    });
  }
  context.setLineDash([3, 4]);
  if (trace.floorDb) stroke(curve(plot, trace.floorDb).line, colours.text, 0.55, 1);
}
