// The API's figures, and how they are written.

import { el } from "../ui.js";

/**
 * @typedef {"under_budget" | "not_yet_paying" | "policy_full" | "pins_too_large" | "failed" | "other_route"
 *   | "protocol_upgrade" | "not_understood" | "history_at_provider" | "signed_request"} Reason
 * @typedef {Record<Reason | "requests" | "steps" | "trimmed_steps" | "estimated_steps" | "unpriced_calls" | "over_budget"
 *   | "tokens_in" | "tokens_sent" | "tokens_saved" | "input_tokens" | "output_tokens"
 *   | "cache_read_tokens" | "recall_tokens" | "counted_by_winnow" | "counted_by_upstream"
 *   | "compactions" | "client_compactions" | "recalls" | "recall_misses" | "own_calls" | "own_tokens"
 *   | "added_us" | "store_faults" | "archive_misses" | "upstream_faults"
 *   | "cost" | "recall_cost" | "own_cost" | "estimated_baseline_cost" | "estimated_saving", number>} Figures
 * @typedef {Figures & {currency: string, by_currency: Money[]}} Priced
 * @typedef {{currency: string, steps: number, cost: number, own_cost: number, estimated_baseline_cost: number, estimated_saving: number}} Money
 */

/** @type {Record<Reason, [label: string, advice: string]>} */
export const reasons = {
  under_budget: ["Under budget", "The prompt was short enough. Savings come from long runs."],
  not_yet_paying: ["Would not pay yet", "At this model's prices, rewriting the cache would still cost more than it saves."],
  pins_too_large: ["Pins too large", "The system prompt and tools alone pass the budget. Raise it."],
  policy_full: ["Policy full", "This policy never evicts."],
  history_at_provider: ["History at the provider", "With previous_response_id or conversation, winnow never sees the history."],
  signed_request: ["Signed for AWS", "An edit would void the signature. Use a Bedrock API key, or let winnow sign."],
  other_route: ["Unmanaged route", "Models, embeddings and other routes pass through."],
  protocol_upgrade: ["WebSocket", "Upgraded connections pass through. Set the client to use HTTP."],
  not_understood: ["Not understood", "The body had a shape that winnow leaves alone."],
  failed: ["Failed", "winnow or the upstream answered with an error, or the client left."],
};

/**
 * @param {Intl.NumberFormatOptions} options
 * @returns {(value: number) => string}
 */
function formatter(options) {
  const format = new Intl.NumberFormat("en", { signDisplay: "negative", ...options });
  return (value) => format.format(value).replace("-", "−");
}

export const whole = formatter({ maximumFractionDigits: 0 });
export const brief = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const small = formatter({ maximumSignificantDigits: 3 });
const cents = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const percent = formatter({ style: "percent", maximumFractionDigits: 0 });

/** @param {number} value */
export const figure = (value) => (Math.abs(value) >= 1e5 ? brief : Math.abs(value) >= 100 ? whole : small)(Number(value.toFixed(9)));

/** @type {Record<string, string>} */
const unnamedCurrencies = { "": "units", guess: "guessed units" };

/** @param {string} currency */
export const currencyName = (currency) => unnamedCurrencies[currency] ?? currency;

/** @type {(value: number, decimals: number) => number} */
export const roundTo = (value, decimals) => Number(value.toFixed(decimals));

/**
 * Returns the decimals in which figures that are shown together are all written.
 * @param {Figures} f
 */
export function decimalsFor(f) {
  const largest = Math.max(f.estimated_baseline_cost, f.cost + f.own_cost) || 1;
  return Math.min(Math.max(2 - Math.floor(Math.log10(largest)), 2), 9);
}

/**
 * Rounds the money, and works out the saving from that, so that it adds up as shown.
 * @param {Priced} f
 * @returns {Priced}
 */
export function rounded(f) {
  const [cost, recall, own, without] = [f.cost, f.recall_cost, f.own_cost, f.estimated_baseline_cost].map((value) => roundTo(value, decimalsFor(f)));
  return { ...f, cost, recall_cost: recall, own_cost: own, estimated_baseline_cost: without, estimated_saving: roundTo(without - cost - own, decimalsFor(f)) };
}

/** @type {(value: number, currency: string, decimals?: number) => string} */
export function money(value, currency, decimals) {
  const amount = decimals ? formatter({ minimumFractionDigits: decimals, maximumFractionDigits: decimals })(value)
    : Math.abs(value) >= 1 ? cents(value) : figure(value);
  return currency === "USD" ? amount.replace(/\d/, "$$$&") : `${amount} ${currencyName(currency)}`;
}

/** @param {string} currency */
export function currencyNote(currency) {
  if (currency === "guess") return "No price is known for these models, so costs are a guess from typical ratios: one unit is whatever a million input tokens cost. Set prices, or same_as under models.";
  if (currency === "") return "These costs are in the unit of the prices that applied, which name no currency. Set prices.currency.";
  return "";
}

/** @type {(part: number, all: number) => string} */
export const share = (part, all) => (all ? percent(part / all) : "–");

/** @type {(count: number, one: string, many?: string) => string} */
export const plural = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;

/** @param {string} time */
export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });

/** @param {number} saving */
export const tone = (saving) => (saving > 0 ? "good" : saving < 0 ? "bad" : "muted");

/**
 * Makes the row of headline figures.
 * @param {Priced} exact
 * @param {boolean} observed whether they only say what would have been
 */
export function headline(exact, observed) {
  const f = rounded(exact);
  const managed = f.steps + f.failed;
  const costSource =
    (f.estimated_steps ? `estimated for ${whole(f.estimated_steps)} of ${plural(f.steps, "step")}` : "from the upstream's usage") +
    (f.unpriced_calls ? `; leaves out ${plural(f.unpriced_calls, "unpriced call")}` : "");
  const others = f.by_currency.filter((m) => m.currency !== f.currency).map((m) => `also ${money(m.cost + m.own_cost, m.currency)}`);
  const net = f.estimated_saving < 0
    ? `${share(-f.estimated_saving, f.estimated_baseline_cost)} more than without winnow`
    : `${share(f.estimated_saving, f.estimated_baseline_cost)} of ${money(f.estimated_baseline_cost, f.currency, decimalsFor(exact))} without winnow`;
  return [
    tile(observed ? "Would save (estimate)" : "Net saving (estimate)", money(f.estimated_saving, f.currency, decimalsFor(exact)), net, tone(f.estimated_saving)),
    tile(observed ? "Would cost" : "Cost", money(f.cost + f.own_cost, f.currency, decimalsFor(exact)), [costSource, ...others].join("; ")),
    tile("Prompt tokens saved", share(f.tokens_saved, f.tokens_in), `${brief(f.tokens_in)} in, ${brief(f.tokens_in - f.tokens_saved)} ${observed ? "in the views" : "sent"}`),
    tile("Compactions", whole(f.compactions), `${plural(f.recalls, "recall")}, ${plural(f.recall_misses, "miss", "misses")}`),
    tile("Added latency", managed ? `${figure(f.added_us / managed / 1000)} ms` : "–", `mean of ${plural(managed, "request")}`),
  ];
}

/** @type {(label: string, value: string, note: string, colour?: string) => HTMLElement} */
function tile(label, value, note, colour) {
  const [amount, ...unit] = value.split(/(?= )/);
  return el("div", { class: "card tile" },
    el("span", { class: "muted" }, label),
    el("strong", { class: colour }, amount, el("small", {}, unit.join(""))),
    el("small", { class: "muted" }, note));
}
