// The table of functions. It sorts them all, and makes rows for the first few.

import { profile } from "./data.js";
import { byId, make } from "./dom.js";
import { percent, quantity, shorten, signedQuantity } from "./wording.js";

/** @import { Totals } from "./totals.js" */

const ROWS_AT_ONCE = 100;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(totals: Totals, name: number) => number} [value] The column of names has none.
 * @property {"quantity" | "share" | "change"} [form]
 */

/**
 * @param {string} title
 * @param {"functionSelf" | "functionTotal"} field
 * @returns {Column[]}
 */
function columnsOf(title, field) {
  /** @typedef {NonNullable<Column["value"]>} Value */
  /** @type {Value} */
  const before = (totals, name) => totals[field].before[name];
  /** @type {Value} */
  const after = (totals, name) => totals[field].after[name];
  /** @type {Value} */
  const change = (totals, name) => after(totals, name) - before(totals, name);
  if (!profile.isDiff) {
    return [
      { title, value: after, form: "quantity" },
      { title: `${title} %`, value: after, form: "share" },
    ];
  }
  return [
    { title: `${title} change`, value: change, form: "change" },
    { title: `${title} before`, value: before, form: "quantity" },
    { title: `${title} after`, value: after, form: "quantity" },
  ];
}

/** @type {Column[]} */
const COLUMNS = [
  ...columnsOf("Self", "functionSelf"),
  ...columnsOf("Total", "functionTotal"),
  { title: "Function" },
];

export class Table {
  #body = byId("function-rows", HTMLElement);
  #more = byId("more", HTMLButtonElement);
  #headings = COLUMNS.map((column) => this.#heading(column));
  #sortedBy = COLUMNS[0];
  #isDescending = true;
  /** @type {number[]} */
  #names = [];
  /** @type {number | null} */
  #picked = null;
  #totals;
  #onPick;

  /**
   * @param {Totals} totals
   * @param {(name: number | null) => void} onPick
   */
  constructor(totals, onPick) {
    this.#totals = totals;
    this.#onPick = onPick;
    byId("columns", HTMLElement).append(...this.#headings);
    this.#more.addEventListener("click", () => this.#addRows()[0].querySelector("button")?.focus());
  }

  /**
   * @param {Totals} totals
   * @param {boolean[] | null} matches
   */
  show(totals, matches) {
    const isListed = (/** @type {number} */ name) =>
      totals.functionTotal.has(name) && matches?.[name] !== false;
    this.#totals = totals;
    this.#picked = null;
    this.#names = [...profile.names.keys()].filter(isListed);
    this.#sort();
  }

  /** @param {Column} column */
  #heading(column) {
    const button = make("button", column.title);
    button.addEventListener("click", () => {
      this.#isDescending = column === this.#sortedBy ? !this.#isDescending : Boolean(column.value);
      this.#sortedBy = column;
      this.#sort();
    });
    return make("th", button);
  }

  #sort() {
    const { names } = profile;
    const { value, form } = this.#sortedBy;
    const keys = new Float64Array(names.length);
    for (const name of this.#names) {
      const key = value?.(this.#totals, name) ?? 0;
      keys[name] = form === "change" ? Math.abs(key) : key;
    }
    const sign = this.#isDescending ? -1 : 1;
    const nameSign = value ? 1 : sign;
    this.#names.sort((a, b) => sign * (keys[a] - keys[b]) || (names[a] < names[b] ? -nameSign : nameSign));

    const order = this.#isDescending ? "descending" : "ascending";
    this.#headings.forEach((heading, index) => {
      heading.setAttribute("aria-sort", COLUMNS[index] === this.#sortedBy ? order : "none");
    });
    this.#body.replaceChildren();
    byId("functions", HTMLElement).scrollTop = 0;
    this.#addRows();
  }

  #addRows() {
    const shown = this.#body.childElementCount;
    const row = (/** @type {number} */ name) =>
      make("tr", ...COLUMNS.map((column) => this.#cell(column, name)));
    const rows = this.#names.slice(shown, shown + ROWS_AT_ONCE).map(row);
    this.#body.append(...rows);
    const left = this.#names.length - shown - rows.length;
    this.#more.hidden = left === 0;
    this.#more.textContent = `Show more (${left} left)`;
    return rows;
  }

  /**
   * @param {Column} column
   * @param {number} name
   */
  #cell({ value, form }, name) {
    if (!value) return make("td", this.#nameButton(name));
    const number = value(this.#totals, name);
    const cell = make("td");
    if (form === "share") {
      cell.textContent = percent(number, this.#totals.whole.after);
      cell.className = "share";
      cell.style.setProperty("--share", cell.textContent);
    } else if (form === "change") {
      cell.textContent = signedQuantity(number);
      if (number !== 0) cell.className = number > 0 ? "grew" : "shrank";
    } else {
      cell.textContent = quantity(number);
    }
    return cell;
  }

  /** @param {number} name */
  #nameButton(name) {
    const label = shorten(profile.names[name], 1000);
    const button = make("button", label);
    button.title = profile.markers.get(label) ?? label;
    button.classList.toggle("marker", profile.markers.has(label));
    button.setAttribute("aria-pressed", String(name === this.#picked));
    button.addEventListener("click", () => {
      this.#picked = name === this.#picked ? null : name;
      this.#body.querySelector('[aria-pressed="true"]')?.setAttribute("aria-pressed", "false");
      button.setAttribute("aria-pressed", String(name === this.#picked));
      this.#onPick(this.#picked);
    });
    return button;
  }
}
