// Values as text, in the same form as in the terminal.

import { profile } from "./data.js";

/** @import { Amount } from "./totals.js" */

const TIME_STEPS = ["ns", "us", "ms", "s"];
/** The steps of each unit, a thousand apart, and the one at which it starts. */
const UNITS = new Map([
  ["nanoseconds", { steps: TIME_STEPS, first: 0 }],
  ["microseconds", { steps: TIME_STEPS, first: 1 }],
  ["milliseconds", { steps: TIME_STEPS, first: 2 }],
  ["seconds", { steps: TIME_STEPS, first: 3 }],
  ["bytes", { steps: ["B", "kB", "MB", "GB"], first: 0 }],
]);

/** @param {number} value */
export function quantity(value) {
  const unit = UNITS.get(profile.unit);
  if (!unit || value === 0) return String(value);
  const scaled = value * 1000 ** unit.first;
  const step = unit.steps.findLastIndex((_, index) => scaled >= 1000 ** index);
  return `${(scaled / 1000 ** step).toFixed(step === 0 ? 0 : 2)} ${unit.steps[step]}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  return `${((100 * part) / Math.max(whole, 1)).toFixed(1)}%`;
}

/** @param {number} change */
export function signedQuantity(change) {
  return change === 0 ? "0" : `${change < 0 ? "-" : "+"}${quantity(Math.abs(change))}`;
}

/**
 * @param {Amount} amount
 * @param {Amount} whole
 */
export function describe({ before, after }, whole) {
  if (!profile.isDiff) return `${quantity(after)} (${percent(after, whole.after)})`;
  return `${quantity(before)} → ${quantity(after)} (${verdict(before, after)})`;
}

/**
 * @param {number} before
 * @param {number} after
 */
function verdict(before, after) {
  if (before === after) return "no change";
  if (before === 0) return "new";
  if (after === 0) return "gone";
  return `${signedQuantity(after - before)}, ${after > before ? "+" : ""}${percent(after - before, before)}`;
}

/**
 * @param {string} text
 * @param {number} length
 */
export function shorten(text, length) {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}
