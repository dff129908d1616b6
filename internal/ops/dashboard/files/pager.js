import { attempt, el } from "../ui.js";
import { whole } from "./figures.js";

/**
 * @template Item
 * @typedef {{total: number, offset: number, limit: number, items: Item[]}} Page
 */

/**
 * Makes the controls for a list that has more than one page.
 * @param {Page<unknown>} page
 * @param {(offset: number) => Promise<void>} turnTo
 */
export function pager({ total, offset, limit, items }, turnTo) {
  if (total <= limit) return null;
  const last = Math.floor((total - 1) / limit) * limit;
  /** @type {(label: string, to: number) => HTMLElement} */
  const button = (label, to) => el("button", { disabled: to === offset, onclick: () => attempt(() => turnTo(to)) }, label);
  return el("div", { class: "row pager" },
    el("span", { class: "muted grow" }, `${whole(offset + 1)} to ${whole(offset + items.length)} of ${whole(total)}`),
    button("First", 0), button("Back", Math.max(offset - limit, 0)), button("More", Math.min(offset + limit, last)), button("Last", last));
}
