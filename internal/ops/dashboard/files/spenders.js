// The table of who spent what.

import { api, byId, el, show, table } from "../ui.js";
import { decimalsFor, money, roundTo, share, tone, whole } from "./figures.js";

/**
 * @typedef {import("./figures.js").Money & {name: string, tenant?: string}} Spender
 * @typedef {import("./figures.js").Priced} Priced
 */

const division = /** @type {HTMLSelectElement} */ (byId("by"));

/** @type {Record<string, string>} */
const unnamed = { user: "(no end user named)", model: "(no model named)", upstream: "default" };

/** @type {(period: string, mode: "live" | "observed", totals: Priced) => Promise<void>} */
export async function showSpenders(period, mode, totals) {
  const by = division.value;
  /** @type {Record<"live" | "observed", Spender[]>} */
  const spend = await api("spend", { query: { period, by } });
  if (by !== division.value) return;
  const spenders = spend[mode].filter((spender) => spender.currency === totals.currency);
  const earlier = totals.by_currency.find((all) => all.currency === totals.currency);
  if (earlier && earlier.steps > sum(spenders, "steps")) spenders.push(remainder(earlier, spenders));
  show("spenders", spenders.length ? tableOf(spenders, by, totals) : el("p", { class: "empty" }, "Nothing was spent."));
}

/** @typedef {"steps" | "cost" | "own_cost" | "estimated_baseline_cost"} Column */

/** @type {(spenders: Spender[], column: Column) => number} */
const sum = (spenders, column) => spenders.reduce((total, spender) => total + spender[column], 0);

/**
 * Returns what was counted before spenders were.
 * @type {(all: import("./figures.js").Money, spenders: Spender[]) => Spender}
 */
function remainder(all, spenders) {
  const left = (/** @type {Column} */ column) => all[column] - sum(spenders, column);
  return { ...all, name: "(not recorded)", steps: left("steps"), cost: left("cost"), own_cost: left("own_cost"), estimated_baseline_cost: left("estimated_baseline_cost") };
}

/** @type {(spenders: Spender[], by: string, totals: Priced) => HTMLElement} */
function tableOf(spenders, by, totals) {
  const decimals = decimalsFor(totals);
  // Running totals are rounded, not rows, so that each column adds up as shown.
  /** @type {(column: Column, from: number, to: number) => number} */
  const part = (column, from, to) => roundTo(sum(spenders.slice(0, to), column), decimals) - roundTo(sum(spenders.slice(0, from), column), decimals);
  /** @type {(label: HTMLElement, from: number, to: number) => import("../ui.js").Child[]} */
  const row = (label, from, to) => {
    const cost = part("cost", from, to) + part("own_cost", from, to);
    const without = part("estimated_baseline_cost", from, to);
    const saving = roundTo(without - cost, decimals);
    const amount = (/** @type {number} */ value) => money(value, totals.currency, decimals);
    return [label, whole(part("steps", from, to)), amount(without), amount(cost), el("span", { class: tone(saving) }, amount(saving)), share(saving, without)];
  };
  const rows = spenders.map(({ name, tenant }, i) =>
    row(el("div", { class: "spender" }, name || unnamed[by], tenant && el("small", { class: "muted" }, tenant)), i, i + 1));
  return table(["", ">Steps", ">Without (est.)", ">Spent", ">Saved (est.)", ">Share saved"], [...rows, row(el("strong", {}, "Total"), 0, spenders.length)]);
}
