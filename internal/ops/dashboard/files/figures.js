// The API's figures, and how they are written.

import { el } from "../ui.js";

/**
 * @typedef {"under_budget" | "not_yet_paying" | "policy_full" | "pins_too_large" | "failed" | "other_route"
 *   | "protocol_upgrade" | "not_understood" | "history_at_provider" | "signed_request"} Reason
 * @typedef {Record<Reason | "requests" | "steps" | "trimmed_steps" | "estimated_steps" | "unpriced_calls" | "over_budget"
 *   | "tokens_in" | "tokens_sent" | "tokens_saved" | "input_tokens" | "output_tokens"
 *   | "cache_read_tokens" | "recall_tokens" | "counted_by_winnow" | "counted_by_upstream"
 *   | "compactions" | "client_compactions" | "recalls" | "recall_misses" | "own_calls" | "own_tokens" | "pings" | "ping_tokens"
 *   | "added_us" | "store_faults" | "archive_misses" | "upstream_faults"
 *   | "cost" | "recall_cost" | "ping_cost" | "reread_cost" | "own_cost"
 *   | "estimated_baseline_cost" | "estimated_saving", number>} Figures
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

/**
 * Returns the decimals in which amounts that are shown together are written: enough
 * for three digits of the largest and two of the smallest. Each amount is rounded
 * by itself, and shares come from the exact ones.
 * @param {...number} amounts
 */
export function decimalsFor(...amounts) {
  const places = amounts.filter((amount) => amount > 0).map((amount) => -Math.floor(Math.log10(amount)));
  return places.length ? Math.min(Math.max(Math.min(...places) + 2, Math.max(...places) + 1, 2), 9) : 2;
}

/**
 * Names the two sides of a comparison. One of them happened, and the other is modelled:
 * in observe mode it is winnow's side that did not happen.
 * @type {(observed: boolean) => {real: string, modelled: string, saving: string}}
 */
export const sideNames = (observed) => (observed
  ? { real: "Spent", modelled: "Would have cost (modelled)", saving: "Would save (modelled)" }
  : { real: "Spent", modelled: "Without winnow (modelled)", saving: "Net saving (estimate)" });

/** @type {(money: Omit<Money, "currency">, observed: boolean) => {real: number, modelled: number}} */
export function sides({ cost, own_cost: own, estimated_baseline_cost: without }, observed) {
  return observed ? { real: without + own, modelled: cost + own } : { real: cost + own, modelled: without };
}

/** @type {(value: number, currency: string, decimals?: number) => string} */
export function money(value, currency, decimals) {
  const amount = decimals ? formatter({ minimumFractionDigits: decimals, maximumFractionDigits: decimals })(value)
    : Math.abs(value) >= 0.1 ? cents(value) : figure(value);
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

/** @param {string} [time] */
export const day = (time) => time?.slice(0, "2030-01-31".length) ?? "";

/** @param {number} saving */
export const tone = (saving) => (saving > 0 ? "good" : saving < 0 ? "bad" : "muted");

/**
 * Makes the row of headline figures.
 * @param {Priced} f
 * @param {boolean} observed whether winnow's side only says what would have been
 * @param {number} [spent] if only some of the requests were observed
 */
export function headline(f, observed, spent = sides(f, observed).real) {
  const [managed, without, { modelled }] = [f.steps + f.failed, f.estimated_baseline_cost, sides(f, observed)];
  const amount = (/** @type {number} */ value) => money(value, f.currency, decimalsFor(Math.max(spent, modelled)));
  const source = observed ? "on the untouched requests"
    : f.estimated_steps ? `estimated for ${whole(f.estimated_steps)} of ${plural(f.steps, "step")}` : "from the upstream's usage";
  const others = f.by_currency.filter((m) => m.currency !== f.currency).map((m) => `also ${money(sides(m, observed).real, m.currency)}`);
  const unpriced = f.unpriced_calls ? [`leaves out ${plural(f.unpriced_calls, "unpriced call")}`] : [];
  const net = f.estimated_saving < 0 ? `${share(-f.estimated_saving, without)} more than without winnow`
    : observed ? `${share(f.estimated_saving, without)}: it would have cost ${amount(modelled)}`
    : `${share(f.estimated_saving, without)} of ${amount(without)} without winnow`;
  return [
    tile(sideNames(observed).saving, amount(f.estimated_saving), net, observed ? "info" : tone(f.estimated_saving)),
    tile("Spent", amount(spent), [source, ...unpriced, ...others].join("; ")),
    tile(observed ? "Tokens it would save" : "Prompt tokens saved", share(f.tokens_saved, f.tokens_in),
      `${brief(f.tokens_in)} in, ${brief(f.tokens_in - f.tokens_saved)} ${observed ? "would have been sent" : "sent"}`),
    tile(observed ? "Compactions it would make" : "Compactions", whole(f.compactions),
      observed ? "none was made" : `${plural(f.recalls, "recall")}, ${plural(f.recall_misses, "miss", "misses")}`),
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
