// Which functions a search matches, and how much of the profile passes through them.

import { profile } from "./data.js";
import { Amounts } from "./totals.js";

/** @import { Totals } from "./totals.js" */

/**
 * Names are full of punctuation, so only a query between slashes is a regular expression.
 * @param {string} query
 * @returns {boolean[]} For each name.
 * @throws {SyntaxError}
 */
export function matchNames(query) {
  const between = /^\/(.+)\/$/.exec(query);
  const pattern = between ? new RegExp(between[1]) : new RegExp(query.replace(/[^\w\s]/g, "\\$&"), "i");
  return profile.names.map((name) => pattern.test(name));
}

/**
 * A stack counts once, however many of its frames match.
 * @param {Totals} totals
 * @param {boolean[]} matches
 */
export function matchedAmount(totals, matches) {
  const { ends, nodeNames } = profile;
  const sum = new Amounts(1);
  for (let node = 1; node < ends.length; ) {
    const isMatch = matches[nodeNames[node]];
    if (isMatch) sum.add(0, totals.nodeTotal, node);
    node = isMatch ? ends[node] : node + 1;
  }
  return sum.at(0);
}
