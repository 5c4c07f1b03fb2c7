// The graph on the page: what is zoomed, selected and highlighted. The canvas is only as large as the view.

import { profile } from "./data.js";
import { byId, make } from "./dom.js";
import { Layout, ROW_HEIGHT } from "./layout.js";
import { darkMode, Painter } from "./paint.js";
import { describe, shorten } from "./wording.js";

/** @import { Frame } from "./frames.js" */

export class Graph {
  scroller = byId("graph", HTMLElement);
  canvas = byId("canvas", HTMLCanvasElement);
  #rows = byId("rows", HTMLElement);
  /** @type {boolean[] | null} */
  #matches = null;
  #layout;

  /** @param {Frame} root */
  constructor(root) {
    this.root = root;
    this.selected = root;
    this.#layout = new Layout(root, this.#rows.clientWidth);
    const draw = () => this.#draw();
    this.scroller.addEventListener("scroll", draw);
    darkMode.addEventListener("change", draw);
    new ResizeObserver(draw).observe(this.scroller);
    this.#watchPixelRatio();
    this.show(root);
  }

  get zoomed() {
    return this.#layout.zoomed;
  }

  /** @param {Frame} root */
  show(root) {
    this.root = root;
    this.zoom(root);
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.#layout = new Layout(frame, this.#layout.width);
    byId("reset", HTMLButtonElement).disabled = frame === this.root;
    // What it calls is now the point of interest.
    this.select(frame, this.scroller.clientHeight * 0.6);
  }

  /**
   * @param {Frame} frame One that is above or below the zoomed frame.
   * @param {number} room The pixels to keep in view, from its top down.
   */
  select(frame, room = 2 * ROW_HEIGHT) {
    this.selected = frame;
    byId("selected", HTMLElement).replaceChildren(...this.details(frame));
    this.#layOut(frame.depth);
    const { scrollTop, clientHeight } = this.scroller;
    const top = frame.depth * ROW_HEIGHT;
    this.scroller.scrollTop = Math.min(top, Math.max(scrollTop, top + room - clientHeight));
    this.#draw();
  }

  /** @param {boolean[] | null} matches */
  highlight(matches) {
    this.#matches = matches;
    this.#draw();
  }

  /** @param {MouseEvent} event */
  frameUnder({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return this.#layout.frameAt(clientX - left, clientY - top + this.scroller.scrollTop);
  }

  /** @param {Frame} frame */
  details(frame) {
    const meaning = profile.markers.get(frame.label);
    const parts = [make("b", shorten(frame.label, 1000)), make("span", describe(frame, this.root))];
    return meaning ? [...parts, make("i", meaning)] : parts;
  }

  /** @param {number} depth */
  #layOut(depth) {
    const width = this.#rows.clientWidth;
    if (width !== this.#layout.width) this.#layout = new Layout(this.zoomed, width);
    this.#layout.extendTo(depth + (2 * this.scroller.clientHeight) / ROW_HEIGHT);
    this.#rows.style.height = `${this.#layout.rows.length * ROW_HEIGHT}px`;
  }

  #draw() {
    this.#layOut(this.scroller.scrollTop / ROW_HEIGHT);
    const { scrollTop: top, clientHeight: height } = this.scroller;
    const painter = new Painter(this.canvas, { width: this.#layout.width, height, top }, this.#matches);
    painter.rows(this.#layout);
    if (this.selected !== this.root) painter.outline(this.#layout.boxOf(this.selected));
  }

  /** A window that moves to another screen keeps its size. */
  #watchPixelRatio() {
    const redraw = () => {
      this.#draw();
      this.#watchPixelRatio();
    };
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", redraw, { once: true });
  }
}
