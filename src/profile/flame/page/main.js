// Joins the controls, the graph and the table.

import { profile } from "./data.js";
import { byId } from "./dom.js";
import { rootFrame } from "./frames.js";
import { Graph } from "./graph.js";
import { followKeys, followMouse } from "./graph_input.js";
import { Picker } from "./picker.js";
import { matchedAmount, matchNames } from "./search.js";
import { Table } from "./table.js";
import { Totals } from "./totals.js";
import { describe, percent, quantity } from "./wording.js";

class Page {
  #searchBox = byId("search", HTMLInputElement);
  #matched = byId("matched", HTMLElement);
  #invertButton = byId("invert", HTMLButtonElement);
  #isInverted = false;
  /** @type {boolean[] | null} */
  #matches = null;
  #picker = new Picker(() => this.#pickPlaces());
  #totals = new Totals(this.#picker.isChosen);
  #everything = this.#totals.whole;
  #graph = new Graph(rootFrame(this.#totals, false));
  #table = new Table(this.#totals, (name) => this.#pickFunction(name));

  start() {
    followMouse(this.#graph);
    followKeys(this.#graph);
    this.#searchBox.addEventListener("input", () => this.#search());
    this.#invertButton.addEventListener("click", () => this.#invert());
    byId("reset", HTMLElement).addEventListener("click", () => this.#resetZoom());
    document.addEventListener("keydown", (event) => this.#shortcut(event));
    this.#summarize();
    this.#search();
    this.#graph.scroller.focus({ focusVisible: false });
  }

  #summarize() {
    const { whole } = this.#totals;
    const { after: all } = this.#everything;
    const part = whole.after < all ? ` of ${quantity(all)} (${percent(whole.after, all)})` : "";
    const amount = profile.isDiff ? describe(whole, whole) : quantity(whole.after) + part;
    byId("summary", HTMLElement).textContent = `${profile.metric}: ${amount}`;
  }

  #pickPlaces() {
    this.#totals = new Totals(this.#picker.isChosen);
    this.#graph.show(rootFrame(this.#totals, this.#isInverted));
    this.#summarize();
    this.#search();
  }

  /** @param {number | null} picked */
  #pickFunction(picked) {
    this.#highlight(picked === null ? this.#matches : profile.names.map((_, name) => name === picked));
  }

  #invert() {
    this.#isInverted = !this.#isInverted;
    this.#invertButton.setAttribute("aria-pressed", String(this.#isInverted));
    this.#graph.show(rootFrame(this.#totals, this.#isInverted));
  }

  #resetZoom() {
    this.#graph.zoom(this.#graph.root);
    this.#graph.scroller.focus();
  }

  #search() {
    let isValid = true;
    try {
      this.#matches = this.#searchBox.value ? matchNames(this.#searchBox.value) : null;
    } catch {
      this.#matches = null;
      isValid = false;
    }
    this.#table.show(this.#totals, this.#matches);
    this.#highlight(this.#matches);
    if (!isValid) this.#matched.textContent = "Not a valid regular expression";
  }

  /** @param {boolean[] | null} matches */
  #highlight(matches) {
    this.#graph.highlight(matches);
    const amount = matches && matchedAmount(this.#totals, matches);
    if (!amount) this.#matched.textContent = "";
    else if (amount.before + amount.after === 0) this.#matched.textContent = "No match";
    else this.#matched.textContent = `Matched ${describe(amount, this.#totals.whole)}`;
  }

  /** @param {KeyboardEvent} event */
  #shortcut(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.altKey || event.metaKey || event.isComposing) return;
    // In a list, letters find an option.
    if (target instanceof HTMLSelectElement) return;
    if (target === this.#searchBox) {
      if (key !== "Escape" && key !== "Enter") return;
      if (key === "Escape") {
        this.#searchBox.value = "";
        this.#search();
      }
      this.#graph.scroller.focus();
    } else if (key === "/") {
      this.#searchBox.focus();
      this.#searchBox.select();
    } else if (key === "i" || key === "I") {
      this.#invert();
    } else if (key === "Escape") {
      this.#resetZoom();
    } else {
      return;
    }
    event.preventDefault();
  }
}

byId("title", HTMLElement).textContent = document.title;
if (profile.sides.some((samples) => samples.length > 0)) {
  byId("legend", HTMLElement).hidden = !profile.isDiff;
  new Page().start();
} else {
  byId("empty", HTMLElement).hidden = false;
  for (const id of ["search", "invert", "reset", "views"]) byId(id, HTMLElement).hidden = true;
}
