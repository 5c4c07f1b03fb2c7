// The profile as a call tree in flat arrays. Node 0 is the root, and each node is followed by all that it calls.

import { byId } from "./dom.js";

/**
 * @typedef {object} Data
 * @property {string} metric
 * @property {string} unit
 * @property {string} rootName
 * @property {[string, string][]} markers Names that are not functions, and what they mean.
 * @property {string[]} names
 * @property {number[]} nodeNames An index into `names` for each node. The root's is meaningless.
 * @property {number[]} callerDistances How far before each node its caller is.
 * @property {string[][]} places A process by name and by name and id, then a thread likewise.
 * @property {number[][]} sides One profile, or before and after: a node, a place and a value for each sample.
 */

function readProfile() {
  const source = byId("data", HTMLScriptElement);
  /** @type {Data} */
  const { nodeNames, callerDistances, markers, ...rest } = JSON.parse(source.text);
  source.remove();

  const callers = new Uint32Array(callerDistances);
  const ends = new Uint32Array(callers.length);
  for (let node = callers.length - 1; node >= 0; node--) {
    callers[node] = node - callers[node];
    ends[node] ||= node + 1;
    ends[callers[node]] ||= ends[node];
  }
  return {
    ...rest,
    isDiff: rest.sides.length === 2,
    markers: new Map(markers),
    nodeNames: new Uint32Array(nodeNames),
    callers,
    /** The first node past those that each node calls. */
    ends,
  };
}

export const profile = readProfile();

/** @param {(node: number, place: number, value: number, isBefore: boolean) => void} visit */
export function forEachSample(visit) {
  profile.sides.forEach((numbers, side) => {
    const isBefore = profile.isDiff && side === 0;
    for (let at = 0; at < numbers.length; at += 3) {
      visit(numbers[at], numbers[at + 1], numbers[at + 2], isBefore);
    }
  });
}
