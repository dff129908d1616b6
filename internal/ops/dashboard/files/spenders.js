// The table of who spent what.

import { chosen, load } from "../page.js";
import { el, show, table } from "../ui.js";
import { decimalsFor, money, share, sideNames, sides, tone, whole } from "./figures.js";

/**
 * @typedef {import("./figures.js").Money} Money
 * @typedef {Money & {name: string, tenant?: string, user_key?: string}} Spender
 * @typedef {import("./figures.js").Priced} Priced
 */

/** @type {Record<string, string>} */
const unnamed = { user: "(no end user named)", model: "(no model named)", upstream: "default" };

/** @type {(mode: "live" | "observed", totals: Priced) => Promise<void>} */
export function showSpenders(mode, { currency, by_currency: priced }) {
  const by = chosen("by") || "client";
  // The route ignores mode and currency. They are here because the table shows something else when they change.
  return load("spenders", "spend", { period: chosen("period"), by, mode, currency }, (/** @type {Record<typeof mode, Spender[]>} */ spend) => {
    const spenders = spend[mode].filter((spender) => spender.currency === currency);
    const all = priced.find((one) => one.currency === currency);
    // An earlier release counted totals, and no spenders.
    if (all && all.steps > sum(spenders).steps) spenders.push({ ...sum([all], spenders), name: "(not recorded)" });
    show("spenders", spenders.length ? tableOf(spenders, by, mode === "observed") : el("p", { class: "empty" }, "Nothing was spent."));
  });
}

/** @type {(added: Money[], subtracted?: Money[]) => Money} */
function sum(added, subtracted = []) {
  const total = { currency: added[0]?.currency ?? "", steps: 0, cost: 0, own_cost: 0, estimated_baseline_cost: 0, estimated_saving: 0 };
  for (const column of /** @type {const} */ (["steps", "cost", "own_cost", "estimated_baseline_cost", "estimated_saving"])) {
    for (const one of added) total[column] += one[column];
    for (const one of subtracted) total[column] -= one[column];
  }
  return total;
}

/**
 * Returns the filter that lists a spender's conversations. A name in brackets stands for no one spender.
 * @type {(spender: Spender, by: string) => Record<string, string> | undefined}
 */
function filterFor({ name, tenant, user_key: user }, by) {
  if (tenant && user) return { tenant, user };
  if (!name || name.startsWith("(")) return undefined;
  return { client: { tenant: name }, model: { model: name } }[by];
}

/** @type {(spenders: Spender[], by: string, observed: boolean) => HTMLElement} */
function tableOf(spenders, by, observed) {
  const decimals = decimalsFor(...spenders.map((spender) => sides(spender, observed).real));
  /** @type {(label: HTMLElement, one: Money) => import("../ui.js").Child[]} */
  const row = (label, one) => {
    const [{ real, modelled }, saving] = [sides(one, observed), one.estimated_saving];
    const amount = (/** @type {number} */ value) => money(value, one.currency, decimals);
    return [label, whole(one.steps), amount(real), amount(modelled),
      el("span", { class: observed ? "info" : tone(saving) }, amount(saving)), share(saving, one.estimated_baseline_cost)];
  };
  const rows = spenders.map((spender) => {
    const [name, filter] = [spender.name || unnamed[by], filterFor(spender, by)];
    const label = filter ? el("a", { href: `conversations?${new URLSearchParams({ ...filter, sort: "cost" })}` }, name) : name;
    return row(el("div", { class: "spender" }, label, spender.tenant && el("small", { class: "muted" }, spender.tenant)), spender);
  });
  const names = sideNames(observed);
  return table(["", ">Steps", `>${names.real}`, `>${names.modelled}`, `>${names.saving}`, ">Share"], [...rows, row(el("strong", {}, "Total"), sum(spenders))]);
}
