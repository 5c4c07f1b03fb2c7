// The lists of processes and threads. Each offers all of one name, and then each by itself.

import { forEachSample, profile } from "./data.js";
import { byId, make } from "./dom.js";
import { percent, shorten } from "./wording.js";

/** A browser is slow to open a longer list. The lightest are left out. */
const MAX_OPTIONS = 1000;

/** @typedef {{label: string, weight: number, places: number[]}} Choice */

const placeWeights = new Float64Array(profile.places.length);
forEachSample((_node, place, value) => {
  placeWeights[place] += value;
});

/**
 * The heaviest first.
 * @param {number[]} places
 * @param {number} field
 */
function groupPlaces(places, field) {
  /** @type {Map<string, Choice>} */
  const groups = new Map();
  for (const place of places) {
    const label = profile.places[place][field];
    const group = groups.get(label) ?? { label, weight: 0, places: [] };
    group.weight += placeWeights[place];
    group.places.push(place);
    groups.set(label, group);
  }
  return [...groups.values()].sort((one, other) => other.weight - one.weight);
}

class PlaceList {
  /**
   * The places of each option.
   * @type {number[][]}
   */
  #options = [];

  /**
   * @param {string} id
   * @param {string} plural
   * @param {number} nameField Where a place has the name. The name with the id comes next.
   */
  constructor(id, plural, nameField) {
    this.select = byId(id, HTMLSelectElement);
    this.plural = plural;
    this.nameField = nameField;
  }

  get chosen() {
    return this.#options[this.select.selectedIndex];
  }

  /** @param {number[]} places */
  offer(places) {
    const singles = groupPlaces(places, this.nameField + 1);
    const names = groupPlaces(places, this.nameField).flatMap((group) => {
      const count = groupPlaces(group.places, this.nameField + 1).length;
      return count > 1 ? [{ ...group, label: `${group.label} × ${count}` }] : [];
    });
    const whole = singles.reduce((sum, single) => sum + single.weight, 0);
    this.#options = [places];
    this.select.replaceChildren(new Option(`All ${this.plural} (${singles.length})`));
    this.#addGroup("All of one name", names, whole);
    this.#addGroup("One by one", singles, whole);
  }

  /**
   * @param {string} title
   * @param {Choice[]} choices
   * @param {number} whole
   */
  #addGroup(title, choices, whole) {
    if (choices.length === 0) return;
    const group = make("optgroup");
    group.label = choices.length > MAX_OPTIONS ? `${title} (the heaviest ${MAX_OPTIONS})` : title;
    for (const { label, weight, places } of choices.slice(0, MAX_OPTIONS)) {
      group.append(new Option(`${shorten(label, 80)} · ${percent(weight, whole)}`));
      this.#options.push(places);
    }
    this.select.append(group);
  }
}

export class Picker {
  #processes = new PlaceList("process", "processes", 0);
  #threads = new PlaceList("thread", "threads", 2);

  /** @param {() => void} onChange */
  constructor(onChange) {
    for (const list of [this.#processes, this.#threads]) {
      list.offer([...profile.places.keys()]);
      list.select.hidden = list.select.length <= 2;
    }
    this.#processes.select.addEventListener("change", () => {
      this.#threads.offer(this.#processes.chosen);
      onChange();
    });
    this.#threads.select.addEventListener("change", onChange);
  }

  /** For each place. */
  get isChosen() {
    const chosen = new Set(this.#threads.chosen);
    return profile.places.map((_, place) => chosen.has(place));
  }
}
