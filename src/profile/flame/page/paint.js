// Draws the rows that are in view.

import { profile } from "./data.js";
import { ROOT } from "./frames.js";
import { ROW_HEIGHT } from "./layout.js";
import { shorten } from "./wording.js";

/** @import { Frame } from "./frames.js" */
/** @import { Box, Layout } from "./layout.js" */

const FONT = '11.5px ui-monospace, "DejaVu Sans Mono", monospace';

/** @param {boolean} isDark */
function themeFor(isDark) {
  return {
    text: isDark ? "#ffffff" : "#1c1c22",
    hatch: isDark ? "#ffffff30" : "#00000030",
    narrow: isDark ? "#8c7a64" : "#b9a58c",
    match: isDark ? "#7650dc" : "#c3a8ff",
    neutral: isDark ? [62, 62, 72] : [226, 226, 230],
    warm: isDark ? [162, 66, 44] : [246, 146, 104],
    warmer: isDark ? [150, 108, 24] : [250, 214, 112],
    grew: isDark ? [200, 48, 44] : [244, 96, 88],
    shrank: isDark ? [36, 100, 208] : [84, 148, 244],
  };
}

export const darkMode = matchMedia("(prefers-color-scheme: dark)");

/**
 * @param {number[]} from
 * @param {number[]} to
 * @param {number} part
 */
function blend(from, to, part) {
  return `rgb(${from.map((channel, index) => Math.round(channel + (to[index] - channel) * part))})`;
}

/**
 * FNV-1a, so that a name has the same colour in every graph.
 * @param {string} name
 */
function warmth(name) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < Math.min(name.length, 256); at++) {
    hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193);
  }
  return (hash & 31) / 31;
}

export class Painter {
  /**
   * Clears the canvas, and gives it one pixel for each of the screen's.
   * @param {HTMLCanvasElement} canvas
   * @param {{width: number, height: number, top: number}} view
   * @param {boolean[] | null} matches
   */
  constructor(canvas, view, matches) {
    canvas.width = Math.round(view.width * devicePixelRatio);
    canvas.height = Math.round(view.height * devicePixelRatio);
    canvas.style.height = `${view.height}px`;
    const context = canvas.getContext("2d");
    if (!context) throw new Error("this browser cannot draw on a canvas");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = FONT;
    this.context = context;
    this.view = view;
    this.matches = matches;
    this.theme = themeFor(darkMode.matches);
    this.cellWidth = context.measureText("m").width;
  }

  /** @param {Layout} layout */
  rows(layout) {
    const { top, height } = this.view;
    for (let depth = Math.floor(top / ROW_HEIGHT); depth * ROW_HEIGHT < top + height; depth++) {
      for (const box of layout.rows[depth] ?? []) {
        this.#box(box, depth * ROW_HEIGHT - top, depth < layout.zoomed.depth);
      }
    }
  }

  /** @param {Box} box */
  outline({ frame, x, width }) {
    const y = frame.depth * ROW_HEIGHT - this.view.top;
    this.context.globalAlpha = 1;
    this.context.strokeStyle = this.theme.text;
    this.context.lineWidth = 1.5;
    this.context.strokeRect(x + 0.75, y + 0.75, Math.max(width - 2.5, 0.5), ROW_HEIGHT - 2.5);
  }

  /**
   * @param {Box} box
   * @param {number} y
   * @param {boolean} isAboveZoom
   */
  #box({ frame, x, width, narrowCount }, y, isAboveZoom) {
    const { context, theme } = this;
    const snap = (/** @type {number} */ edge) => Math.round(edge * devicePixelRatio) / devicePixelRatio;
    const left = snap(x);
    const span = snap(x + width) - left - (width > 3 ? 1 : 0);
    const label = narrowCount ? `${narrowCount} narrow frames` : frame.label;
    const isMarker = profile.markers.has(label);
    const isFaded = narrowCount || (this.matches ? !this.matches[frame.name] : isAboveZoom);
    context.globalAlpha = isFaded ? 0.35 : 1;
    context.fillStyle = narrowCount ? theme.narrow : this.#colour(frame, isMarker);
    context.fillRect(left, y, span, ROW_HEIGHT - 1);
    if (isMarker) this.#hatch(left, y, span);

    const cells = Math.floor((span - 7) / this.cellWidth);
    if (cells < 3) return;
    context.globalAlpha = isFaded ? 0.7 : 1;
    context.fillStyle = theme.text;
    if (isMarker) context.font = `italic ${FONT}`;
    context.fillText(shorten(label, cells), left + 4, y + 13, span - 6);
    if (isMarker) context.font = FONT;
  }

  /**
   * @param {Frame} frame
   * @param {boolean} isMarker
   */
  #colour({ name, label, before, after }, isMarker) {
    const { neutral, grew, shrank, match, warm, warmer } = this.theme;
    if (profile.isDiff) {
      const strength = Math.abs(after - before) / Math.max(before, after);
      return blend(neutral, after > before ? grew : shrank, strength);
    }
    if (this.matches?.[name]) return match;
    return isMarker || name === ROOT ? `rgb(${neutral})` : blend(warm, warmer, warmth(label));
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  #hatch(x, y, width) {
    const { context } = this;
    context.save();
    context.beginPath();
    context.rect(x, y, width, ROW_HEIGHT - 1);
    context.clip();
    context.beginPath();
    for (let foot = x - ROW_HEIGHT; foot < x + width; foot += 8) {
      context.moveTo(foot, y + ROW_HEIGHT);
      context.lineTo(foot + ROW_HEIGHT, y);
    }
    context.strokeStyle = this.theme.hatch;
    context.lineWidth = 2;
    context.stroke();
    context.restore();
  }
}
