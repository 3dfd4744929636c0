// Numbers and times as people read them. Times are in the browser's zone.

export const NONE = "–";

const HERTZ_UNITS = [[1e9, "GHz"], [1e6, "MHz"], [1e3, "kHz"], [1, "Hz"]];
const TIME_UNITS = [[86400, "days"], [3600, "h"], [60, "min"], [1, "s"]];
const BYTE_UNITS = [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]];

const unitFor = (value, units, least = 1) => units.find(([size]) => value >= least * size) ?? units.at(-1);

function scaled(value, units, digits) {
  const [size, unit] = unitFor(value, units);
  return `${Number((value / size).toPrecision(digits))} ${unit}`;
}

export const width = (hz) => scaled(hz, HERTZ_UNITS, 3);
export const bytes = (count) => scaled(count, BYTE_UNITS, 2);
export const frequency = (hz) => `${(hz / 1e6).toFixed(3)} MHz`;
export const range = ([startHz, stopHz]) => `${(startHz / 1e6).toFixed(3)} to ${frequency(stopHz)}`;
export const signed = (number) => String(number).replace("-", "−");
export const decibels = (db) => `${signed(db.toFixed(1))} dB`;
export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Only nothing reads as 0%. */
export const percent = (ratio) => (ratio > 0 && ratio < 0.005 ? "<1%" : `${Math.round(ratio * 100)}%`);

export function duration(seconds) {
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  const [size, unit] = unitFor(seconds, TIME_UNITS, 2);
  return `${Math.round(seconds / size)} ${unit}`;
}

export const toSeconds = (isoTime) => Date.parse(isoTime) / 1000;

const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (timeS) => format.format(timeS * 1000);
};
export const clock = formatter({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
export const minute = formatter({ hour: "2-digit", minute: "2-digit" });
export const day = formatter({ month: "short", day: "numeric" });
export const dayAndMinute = formatter({ weekday: "short", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

/** A time to the second, with its date unless that is today. */
export const moment = (timeS) => (day(timeS) === day(Date.now() / 1000) ? "" : `${day(timeS)} `) + clock(timeS);

/** Read `433.92`, `433,92 MHz` or `433920000`. A bare number is in MHz if `isPlausible` says so, and else in Hz. */
export function parseFrequency(text, isPlausible) {
  const [, digits, prefix, hertz] = /^\s*(\d+(?:[.,]\d*)?)\s*([kmg]?)(hz)?\s*$/i.exec(text) ?? [];
  if (!digits) return NaN;
  const number = Number(digits.replace(",", "."));
  if (prefix || hertz) return number * ({ k: 1e3, m: 1e6, g: 1e9 }[prefix.toLowerCase()] ?? 1);
  return isPlausible(number * 1e6) ? number * 1e6 : number;
}
