// What every dashboard page shares. Strings only ever become text nodes.

import { fetchAsOperator } from "./token.js";

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * Sets attributes and appends children. A function under "onclick" or its like
 * becomes a listener; false, null and undefined are left out.
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {E}
 */
export function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/**
 * Makes an element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * Finds an element that the page's HTML declares.
 * @param {string} id
 */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Replaces the content of an element that the page's HTML declares. Its tables
 * stay scrolled as far as they were.
 * @param {string} id
 * @param {...Child} children
 */
export function show(id, ...children) {
  const element = byId(id);
  const scrolled = Array.from(element.querySelectorAll(".scroll"), (box) => box.scrollLeft);
  element.replaceChildren();
  fill(element, {}, children).querySelectorAll(".scroll").forEach((box, i) => box.scrollTo(scrolled[i] ?? 0, 0));
}

/**
 * Calls a route under /api, and throws the server's message if it fails.
 * @template Reply
 * @param {string} path without the leading "/api/"
 * @param {{query?: Record<string, string>, method?: string, body?: object}} [options]
 * @returns {Promise<Reply>}
 */
export async function api(path, { query, method, body } = {}) {
  const url = new URL(`api/${path}`, location.href);
  if (query) url.search = String(new URLSearchParams(query));
  const response = await fetchAsOperator(url, {
    method: method ?? (body ? "POST" : "GET"),
    headers: body && { "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("winnow does not answer. Is it still running?");
  });
  const reply = await response.json().catch(() => undefined);
  if (!response.ok) throw new Error(reply?.error?.message ?? `${url.pathname} answered ${response.status}`);
  return reply;
}

/**
 * Puts choices in the address, so that Reload and Back keep them.
 * @param {Record<string, string>} choices an empty one is removed
 */
export function remember(choices) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(choices)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  // A relative address, since one with the token in it may be refused.
  history.replaceState(null, "", (url.search || "?") + url.hash);
}

/**
 * Runs an action, and shows its failure at the top of the page.
 * @param {() => Promise<void>} action
 */
export async function attempt(action) {
  const failure = byId("failure");
  try {
    await action();
    failure.hidden = true;
  } catch (error) {
    failure.textContent = error instanceof Error ? error.message : String(error);
    failure.hidden = false;
  }
}

/**
 * Repeats an action while the page is in view, and as soon as it comes back into view.
 * @param {() => Promise<void>} action
 * @param {number} seconds
 */
export function keepFresh(action, seconds) {
  const refresh = () => document.hidden || attempt(action);
  setInterval(refresh, seconds * 1000);
  document.addEventListener("visibilitychange", refresh);
}

/**
 * Makes a table. A heading that starts with ">" marks a column of numbers.
 * On a narrow screen, one of more than three columns becomes a list.
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const align = headings.map((heading) => ({ class: heading.startsWith(">") && "number" }));
  const labels = headings.map((heading) => heading.replace(/^>/, ""));
  const head = el("tr", {}, ...labels.map((label, i) => el("th", align[i], label)));
  const body = rows.map((row) => el("tr", {}, ...row.map((cell, i) => el("td", { ...align[i], "data-label": labels[i] }, cell))));
  return el("div", { class: "scroll" }, el("table", { class: headings.length > 3 && "wide" }, el("thead", {}, head), fill(el("tbody"), {}, body)));
}
