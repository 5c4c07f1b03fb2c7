// The mouse and the keys in the graph.

import { byId } from "./dom.js";

/** @import { Frame } from "./frames.js" */
/** @import { Graph } from "./graph.js" */

/** @param {Graph} graph */
export function followMouse(graph) {
  const tooltip = byId("tooltip", HTMLElement);
  const hide = () => {
    tooltip.hidden = true;
  };
  graph.canvas.addEventListener("mousemove", (event) => {
    const frame = graph.frameUnder(event);
    graph.canvas.style.cursor = frame ? "pointer" : "";
    tooltip.hidden = !frame;
    if (!frame) return;
    tooltip.replaceChildren(...graph.details(frame));
    const below = event.clientY + 18;
    const fitsBelow = below + tooltip.offsetHeight <= innerHeight;
    tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8)}px`;
    tooltip.style.top = `${fitsBelow ? below : Math.max(0, event.clientY - tooltip.offsetHeight - 8)}px`;
  });
  graph.canvas.addEventListener("click", (event) => {
    const frame = graph.frameUnder(event);
    if (frame) graph.zoom(frame);
    hide();
  });
  graph.canvas.addEventListener("mouseleave", hide);
  graph.scroller.addEventListener("scroll", hide);
  document.addEventListener("keydown", hide);
}

/** @param {Graph} graph */
export function followKeys(graph) {
  const select = (/** @type {Frame | null | undefined} */ frame) => frame && graph.select(frame);
  /** @param {number} step */
  const selectSibling = (step) => {
    const { parent, index, depth } = graph.selected;
    const sibling = parent?.children[index + step];
    // The siblings of a frame that fills the width are out of view.
    if (sibling && depth <= graph.zoomed.depth) graph.zoom(sibling);
    else select(sibling);
  };
  const selectChild = () => {
    if (graph.selected.depth >= graph.zoomed.depth) return select(graph.selected.children[0]);
    let child = graph.zoomed;
    while (child.parent && child.parent !== graph.selected) child = child.parent;
    return select(child);
  };
  /** @type {Map<string, () => unknown>} */
  const actions = new Map([
    ["ArrowUp", () => select(graph.selected.parent)],
    ["ArrowDown", selectChild],
    ["ArrowLeft", () => selectSibling(-1)],
    ["ArrowRight", () => selectSibling(1)],
    ["Enter", () => graph.zoom(graph.selected)],
    ["Backspace", () => graph.zoom(graph.zoomed.parent ?? graph.root)],
  ]);
  graph.scroller.addEventListener("keydown", (event) => {
    const action = actions.get(event.key);
    if (!action || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
}
