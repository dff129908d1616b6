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
  fill(element, {}, children);
  scrolled.forEach((left, i) => left && element.querySelectorAll(".scroll")[i]?.scrollTo(left, 0));
}

/** @type {(text: string, tone: string) => HTMLElement} */
export const badge = (text, tone) => el("span", { class: `badge ${tone}` }, text);

/**
 * Calls a route under /api, and throws the server's message if it fails.
 * @template Reply
 * @param {string} path without the leading "/api/"
 * @param {{query?: Record<string, string>, method?: string, body?: object, parse?: (text: string) => Reply}} [options]
 * @returns {Promise<Reply>}
 */
export async function api(path, { query, method, body, parse = JSON.parse } = {}) {
  const url = new URL(`api/${path}`, location.href);
  if (query) url.search = String(new URLSearchParams(query));
  const response = await fetchAsOperator(url, {
    method: method ?? (body ? "POST" : "GET"),
    headers: body && { "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("winnow does not answer. Is it still running?");
  });
  if (response.ok) return parse((await response.text()) || "null");
  const refusal = await response.json().catch(() => undefined);
  throw new Error(refusal?.error?.message ?? `${url.pathname} answered ${response.status}`);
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
