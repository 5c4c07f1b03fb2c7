// Adds up the chosen samples, for each node and for each function.

import { forEachSample, profile } from "./data.js";

/**
 * Outside a diff, `before` is 0.
 * @typedef {{before: number, after: number}} Amount
 */

/** A list of amounts. */
export class Amounts {
  /** @param {number} length */
  constructor(length) {
    this.before = new Float64Array(length);
    this.after = new Float64Array(length);
  }

  /**
   * @param {number} index
   * @returns {Amount}
   */
  at(index) {
    return { before: this.before[index], after: this.after[index] };
  }

  /** @param {number} index */
  has(index) {
    return this.before[index] + this.after[index] > 0;
  }

  /**
   * @param {number} index
   * @param {Amounts} source
   * @param {number} sourceIndex
   */
  add(index, source, sourceIndex) {
    this.before[index] += source.before[sourceIndex];
    this.after[index] += source.after[sourceIndex];
  }
}

export class Totals {
  /** @param {boolean[]} isChosen For each place. */
  constructor(isChosen) {
    const { callers, ends, names, nodeNames } = profile;
    this.nodeSelf = new Amounts(callers.length);
    this.nodeTotal = new Amounts(callers.length);
    this.functionSelf = new Amounts(names.length);
    this.functionTotal = new Amounts(names.length);

    forEachSample((node, place, value, isBefore) => {
      if (isChosen[place]) (isBefore ? this.nodeSelf.before : this.nodeSelf.after)[node] += value;
    });
    for (let node = callers.length - 1; node >= 0; node--) {
      this.nodeTotal.add(node, this.nodeSelf, node);
      if (node > 0) this.nodeTotal.add(callers[node], this.nodeTotal, node);
    }
    // A recursive function counts once for a stack, at its outermost call.
    const countedUntil = new Uint32Array(names.length);
    for (let node = 1; node < callers.length; node++) {
      const name = nodeNames[node];
      this.functionSelf.add(name, this.nodeSelf, node);
      if (node < countedUntil[name]) continue;
      this.functionTotal.add(name, this.nodeTotal, node);
      countedUntil[name] = ends[node];
    }
    this.whole = this.nodeTotal.at(0);
  }
}
