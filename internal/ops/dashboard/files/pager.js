import { address, go } from "../page.js";
import { el } from "../ui.js";
import { whole } from "./figures.js";

/**
 * @template Item
 * @typedef {{total: number, offset: number, limit: number, items: Item[]}} Page
 */

/**
 * Makes the controls for a list that has more than one page, or that has shrunk
 * to end before the page in the address.
 * @param {Page<unknown>} page
 */
export function pager({ total, offset, limit, items }) {
  if (total <= limit && offset === 0) return null;
  const last = Math.max(Math.floor((total - 1) / limit) * limit, 0);
  /** @type {(label: string, to: number) => HTMLElement} */
  const button = (label, to) => el("button", { type: "button", disabled: to === offset, onclick: () => go(address({ offset: to })) }, label);
  return el("div", { class: "row pager" },
    el("span", { class: "muted grow" }, items.length ? `${whole(offset + 1)} to ${whole(offset + items.length)} of ${whole(total)}` : `The list now has only ${whole(total)}.`),
    button("First", 0), button("Back", Math.min(Math.max(offset - limit, 0), last)), button("More", Math.min(offset + limit, last)), button("Last", last));
}
