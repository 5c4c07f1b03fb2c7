// The frames of the graph. Each finds its children when first asked, so what is never shown costs nothing.

import { profile } from "./data.js";

/** @import { Totals } from "./totals.js" */

export const ROOT = -1;

export class Frame {
  before = 0;
  after = 0;
  depth = 0;
  /** The width to its left. */
  start = 0;
  /** Its position among its siblings. */
  index = 0;
  /** @type {Frame[] | null} */
  #children = null;

  /**
   * @param {Frame | null} parent
   * @param {number} name An index into the names, or `ROOT`.
   */
  constructor(parent, name) {
    this.parent = parent;
    this.name = name;
    if (parent) this.depth = parent.depth + 1;
  }

  get width() {
    return this.before + this.after;
  }

  get label() {
    return this.name === ROOT ? profile.rootName : profile.names[this.name];
  }

  /** The widest first. */
  get children() {
    if (this.#children) return this.#children;
    const children = this.findChildren();
    children.sort((one, other) => other.width - one.width || (one.label < other.label ? -1 : 1));
    let start = this.start;
    children.forEach((child, index) => {
      child.start = start;
      child.index = index;
      start += child.width;
    });
    this.#children = children;
    return children;
  }

  /** @returns {Frame[]} */
  findChildren() {
    return [];
  }
}

/** A node of the call tree. Its children are what it calls. */
class CallFrame extends Frame {
  /**
   * @param {Frame | null} parent
   * @param {Totals} totals
   * @param {number} node
   */
  constructor(parent, totals, node) {
    super(parent, parent ? profile.nodeNames[node] : ROOT);
    this.totals = totals;
    this.node = node;
    this.before = totals.nodeTotal.before[node];
    this.after = totals.nodeTotal.after[node];
  }

  /** @returns {Frame[]} */
  findChildren() {
    const children = [];
    for (let node = this.node + 1; node < profile.ends[this.node]; node = profile.ends[node]) {
      if (this.totals.nodeTotal.has(node)) children.push(new CallFrame(this, this.totals, node));
    }
    return children;
  }
}

/** The stacks that end in the same functions. Its children are their callers. */
class InvertedFrame extends Frame {
  /**
   * Pairs of nodes: where a stack ends, and the next of its frames towards the root.
   * @type {number[]}
   */
  stacks = [];

  /**
   * @param {Frame | null} parent
   * @param {Totals} totals
   * @param {number} name
   */
  constructor(parent, totals, name) {
    super(parent, name);
    this.totals = totals;
  }

  /**
   * @param {number} leaf
   * @param {number} next
   */
  add(leaf, next) {
    this.before += this.totals.nodeSelf.before[leaf];
    this.after += this.totals.nodeSelf.after[leaf];
    if (next > 0) this.stacks.push(leaf, next);
  }

  /** @returns {Frame[]} */
  findChildren() {
    /** @type {Map<number, InvertedFrame>} */
    const children = new Map();
    for (let at = 0; at < this.stacks.length; at += 2) {
      const node = this.stacks[at + 1];
      const name = profile.nodeNames[node];
      let child = children.get(name);
      if (!child) {
        child = new InvertedFrame(this, this.totals, name);
        children.set(name, child);
      }
      child.add(this.stacks[at], profile.callers[node]);
    }
    this.stacks = [];
    return [...children.values()];
  }
}

/**
 * @param {Totals} totals
 * @param {boolean} isInverted
 * @returns {Frame}
 */
export function rootFrame(totals, isInverted) {
  if (!isInverted) return new CallFrame(null, totals, 0);
  const root = new InvertedFrame(null, totals, ROOT);
  for (let node = 0; node < profile.callers.length; node++) {
    if (totals.nodeSelf.has(node)) root.add(node, node);
  }
  return root;
}
