// How a page runs. All of its state is in the address, and one function of the
// page's own draws whatever the address says. So Reload, Back and links all work.

import { api, byId } from "./ui.js";

/** @typedef {Record<string, string | number>} Choices an empty one is removed from the address */

/** @type {(name: string) => string} */
export const chosen = (name) => new URLSearchParams(location.search).get(name) ?? "";

/**
 * Returns this page's address with other choices. It is relative, because a
 * browser may refuse an address that holds the admin token as a password.
 * @param {Choices} choices
 */
export function address(choices) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(choices)) {
    if (value) query.set(name, String(value));
    else query.delete(name);
  }
  return `?${query}`;
}

/** @returns {NodeListOf<HTMLInputElement | HTMLSelectElement>} the controls, each named after its choice */
const controls = () => document.querySelectorAll("main :is(input, select)[name]");

function setControls() {
  for (const control of controls()) {
    control.value = chosen(control.name);
    if (control instanceof HTMLSelectElement && control.selectedIndex < 0) control.selectedIndex = 0;
  }
}

/**
 * Puts a choice that the page has made by itself in the address.
 * @param {Choices} choices
 */
export function remember(choices) {
  if (address(choices) !== location.search) history.replaceState(null, "", address(choices));
  for (const control of controls()) {
    if (control.name in choices) control.value = chosen(control.name);
  }
}

/** @type {() => Promise<void>} */
let draw = async () => {};
let refreshes = false;

/** Draws the page again from the API. */
export const redraw = () => draw();

/** @param {string} to an address of this page */
export function go(to) {
  history.pushState(null, "", to);
  follow();
}

function follow() {
  if (refreshes) regions.clear(); // so that a new choice is not taken for a refresh
  setControls();
  void attempt(draw);
}

/**
 * Draws the page now, and whenever its address changes.
 * @param {() => Promise<void>} drawPage
 * @param {number} [refreshSeconds] how often to draw it again while it is in view
 */
export function start(drawPage, refreshSeconds) {
  draw = drawPage;
  for (const control of controls()) {
    // Another choice gives another list, which opens at its first page.
    control.addEventListener("change", () => go(address({ [control.name]: control.value, offset: "", message: "" })));
  }
  addEventListener("submit", (event) => event.preventDefault());
  addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[href^='?']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.getAttribute("href") ?? "");
  });
  addEventListener("popstate", follow);
  follow();
  if (!refreshSeconds) return;
  refreshes = true;
  const refresh = () => document.hidden || attempt(draw);
  setInterval(refresh, refreshSeconds * 1000);
  document.addEventListener("visibilitychange", refresh);
}

let attempts = 0;

/**
 * Runs an action, and shows its failure at the top of the page.
 * @param {() => Promise<unknown>} action
 */
export async function attempt(action) {
  const [failure, mine] = [byId("failure"), ++attempts];
  try {
    await action();
    if (mine === attempts) failure.hidden = true;
  } catch (error) {
    failure.textContent = error instanceof Error ? error.message : String(error);
    failure.hidden = false;
  }
}

/** @type {Map<string, {subject: string, asked: number, drawn: number}>} what each region is about, by its id */
const regions = new Map();

/**
 * Makes the next load of a region hide its old content, even if the query is the same.
 * @param {string} id
 */
export const unload = (id) => regions.delete(id);

/**
 * Fills a region of the page from a route of the API. When the query changes, the
 * region is hidden until its answer is drawn, so that nothing is ever shown under
 * another thing's name. An answer that a later call has overtaken is dropped.
 * @template Reply
 * @param {string} id
 * @param {string} path
 * @param {Record<string, string>} query
 * @param {(reply: Reply) => void | Promise<void>} drawRegion
 * @param {(path: string, options: {query: Record<string, string>}) => Promise<Reply>} [ask] gets the answer
 */
export async function load(id, path, query, drawRegion, ask = api) {
  const [element, subject] = [byId(id), JSON.stringify([path, query])];
  const answer = ask(path, { query }); // first, so that the server works while the browser does
  let region = regions.get(id);
  if (region?.subject !== subject) {
    regions.set(id, (region = { subject, asked: 0, drawn: 0 }));
    element.style.minHeight = `max(5em, ${element.offsetHeight}px)`; // so that the page does not jump
    element.dataset.waiting = "Loading…";
  }
  const turn = ++region.asked;
  const overtaken = () => regions.get(id) !== region || turn < region.drawn;
  /** @type {Reply} */
  let reply;
  try {
    reply = await answer;
  } catch (error) {
    if (overtaken()) return;
    if (element.dataset.waiting) element.dataset.waiting = "Nothing to show.";
    throw error;
  }
  // Drawing would clear the reader's selection, so a refresh waits until it is gone.
  if (overtaken() || (refreshes && !element.dataset.waiting && getSelection()?.type === "Range")) return;
  region.drawn = turn;
  delete element.dataset.waiting;
  element.style.minHeight = "";
  await drawRegion(reply);
}
