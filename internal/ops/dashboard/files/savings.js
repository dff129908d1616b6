import { chosen, load, remember, start } from "../page.js";
import { api, byId, el, show, table } from "../ui.js";
import { showChart } from "./chart.js";
import { brief, currencyName, currencyNote, decimalsFor, figure, headline, money, plural, reasons, share, sideNames, sides, tone, whole } from "./figures.js";
import { showSpenders } from "./spenders.js";

/**
 * @typedef {import("./figures.js").Figures} Figures
 * @typedef {import("./figures.js").Priced} Priced
 * @typedef {"live" | "observed"} Mode
 * @typedef {object} Summary
 * @property {Figures} live
 * @property {Figures} observed
 * @property {boolean} observing
 * @property {string} listen
 * @property {string} currency
 * @property {Record<Mode, import("./figures.js").Money[]>} by_currency
 * @property {number} bucket_seconds
 * @property {{start: string, live?: Figures, observed?: Figures}[]} series
 * @property {string} [warning]
 */

const currencies = /** @type {HTMLSelectElement} */ (byId("currency"));

// The currency with no name needs one in the address.
const unnamed = "units";

/** Returns the shortest period that holds all of the month's requests. */
async function fittingPeriod() {
  const periods = ["hour", "day", "week", "month"];
  const requests = await Promise.all(periods.map(async (period) => {
    /** @type {Summary} */
    const { live, observed } = await api("stats", { query: { period } });
    return live.requests + observed.requests;
  }));
  return periods[requests.findIndex((count) => count >= requests[3])];
}

async function draw() {
  if (!chosen("period")) remember({ period: await fittingPeriod() });
  const [period, currency] = ["period", "currency"].map(chosen);
  await load("summary", "stats", { period, ...(currency && { currency: currency === unnamed ? "" : currency }) }, render);
}

/** @param {Summary} summary */
function render(summary) {
  /** @type {Mode} */
  let traffic = (chosen("mode") ? chosen("mode") === "observed" : summary.observing) ? "observed" : "live";
  if (summary.live.requests + summary.observed.requests) {
    if (!summary[traffic].requests) traffic = summary.live.requests ? "live" : "observed";
    remember({ mode: traffic });
  }
  const observed = traffic === "observed";
  const totals = { ...summary[traffic], currency: summary.currency, by_currency: summary.by_currency[traffic] };
  byId("mode").hidden = !(observed ? summary.live : summary.observed).requests;
  show("warning", summary.warning);
  byId("warning").hidden = !summary.warning;
  byId("observing").hidden = !observed;
  byId("content").hidden = totals.requests + totals.own_calls === 0;
  byId("nothing").hidden = !byId("content").hidden || Boolean(summary.warning);
  byId("invitation").hidden = summary.listen.endsWith(":0"); // the system chose the port
  show("base-url", `${location.protocol}//${summary.listen.replace(/^(0\.0\.0\.0|\[::\])?(?=:)/, location.hostname)}/v1`);
  show("headline", ...headline(totals, observed));
  showCharts(summary, traffic);
  show("bill-title", observed ? "The bill, and what it would have been" : "The bill");
  show("bill", bill(totals, observed));
  show("reasons-title", observed ? "Why requests would save nothing" : "Why requests saved nothing");
  show("reasons", ...whyNot(totals));
  show("health", health(totals));
  showCurrencies(totals);
  return showSpenders(traffic, totals);
}

/** @param {Priced} f */
function showCurrencies({ currency, by_currency: priced }) {
  const names = [...new Set([currency, ...priced.map((m) => m.currency)])].map((name) => name || unnamed).sort();
  if (names.join() !== Array.from(currencies.options, (option) => option.value).join() || currencies.length === 0) {
    show("currency", ...names.map((name) => el("option", { value: name }, `In ${currencyName(name)}`)));
  }
  currencies.value = currency || unnamed;
  currencies.hidden = names.length < 2;
  const notes = [
    priced.length > 1 && "Requests were priced in different units, which are never added. Money on this page covers one of them.",
    priced.length > 0 && currencyNote(currency),
  ].filter(Boolean);
  show("units", notes.join(" "));
  byId("units").hidden = notes.length === 0;
}

/** @type {(summary: Summary, mode: Mode) => void} */
function showCharts({ series, bucket_seconds: seconds, currency }, mode) {
  const unit = seconds === 60 ? "minute" : seconds === 3600 ? "hour" : "day";
  const firstBusy = Math.max(series.findIndex((bucket) => bucket[mode]), 0);
  const shown = series.slice(Math.min(firstBusy, series.length - 12));
  /** @type {Intl.DateTimeFormatOptions} */
  const style = unit === "day" ? { month: "short", day: "numeric", timeZone: "UTC" }
    : { weekday: series.length > 60 ? "short" : undefined, hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const observed = mode === "observed";
  const names = sideNames(observed);
  let soFar = 0;
  const points = shown.map(({ start: time, [mode]: f }) => ({
    label: new Date(time).toLocaleString(undefined, style),
    ...(f ? sides(f, observed) : { real: 0, modelled: 0 }),
    soFar: (soFar += f?.estimated_saving ?? 0),
  }));
  /** @type {(colour: string, text: string) => HTMLElement} */
  const key = (colour, text) => el("span", { class: "key" }, el("i", { class: colour }), text.toLowerCase());
  show("cost-keys", ...(observed ? [key("pale", names.real), key("info", names.modelled)] : [key("pale", names.modelled), key("good", names.real), key("bad", "spent more")]));
  show("cost-title", `Cost per ${unit}, in ${currencyName(currency)}`);
  showChart(byId("cost-chart"), {
    description: `Cost per ${unit}, with and without winnow`,
    format: brief,
    columns: points.map(({ label, real, modelled }) => ({
      label, title: `${label}: ${names.real} ${money(real, currency)}. ${names.modelled} ${money(modelled, currency)}.`,
      ...(observed ? { value: modelled, against: real, tone: "info" } : { value: real, against: modelled, tone: real > modelled ? "bad" : "good" }),
    })),
  });
  show("saving-title", `${names.saving}, added up, in ${currencyName(currency)}`);
  showChart(byId("saving-chart"), {
    description: `${names.saving} since the start of the period`,
    format: brief,
    columns: points.map(({ label, soFar: value }) => ({ label, value, tone: observed ? "info" : tone(value), title: `${label}: ${money(value, currency)}` })),
  });
}

/** @type {(label: string, note: string) => HTMLElement} */
const explained = (label, note) => el("div", {}, label, el("small", { class: "muted" }, note));

/** @type {(f: Priced, observed: boolean) => HTMLElement} */
function bill(f, observed) {
  const names = sideNames(observed);
  const amount = (/** @type {number} */ value) => money(value, f.currency, decimalsFor(Math.max(f.estimated_baseline_cost, f.cost + f.own_cost)));
  const answered = brief(f.input_tokens + f.output_tokens - f.recall_tokens - f.ping_tokens);
  const cached = share(f.cache_read_tokens, f.input_tokens);
  const reread = f.reread_cost ? `${amount(f.reread_cost)} for what the model read again after compactions` : "";
  const rows = observed ? [
    [explained("Spent", "The whole history on every step"), "", amount(f.estimated_baseline_cost)],
    [explained(names.modelled, `${cached} of the input would have been read from the cache${reread && `. Includes ${reread}`}`), answered, amount(f.cost)],
  ] : [
    [explained(names.modelled, `The whole history on every step${reread && `, less ${reread}`}`), "", amount(f.estimated_baseline_cost)],
    [explained("Spent on answers", f.cache_read_tokens ? `${cached} of all input was read from the cache` : "The upstream reported no cached tokens; with a cache, the saving is smaller"),
      answered, amount(f.cost - f.recall_cost - f.ping_cost)],
    [explained("Spent on hidden recall rounds", plural(f.recalls, "recall")), brief(f.recall_tokens), amount(f.recall_cost)],
  ];
  if (f.pings) rows.push([explained("Spent on keeping the cache warm", plural(f.pings, "ping")), brief(f.ping_tokens), amount(f.ping_cost)]);
  if (f.own_calls) rows.push([explained("Spent on winnow's own calls", `${plural(f.own_calls, "call")} for rules and facts`), brief(f.own_tokens), amount(f.own_cost)]);
  const saving = el("strong", { class: observed ? "info" : tone(f.estimated_saving) }, amount(f.estimated_saving));
  return table(["", ">Tokens", ">Cost"], [...rows, [el("strong", {}, names.saving), "", saving]]);
}

/** @param {Figures} f */
function whyNot(f) {
  const rows = /** @type {import("./figures.js").Reason[]} */ (Object.keys(reasons))
    .filter((reason) => f[reason])
    .sort((a, b) => f[b] - f[a])
    .map((reason) => [explained(...reasons[reason]), whole(f[reason]), share(f[reason], f.requests)]);
  return [
    rows.length ? table(["", ">Requests", ">Share"], rows) : el("p", { class: "empty" }, "There was no such request."),
    f.client_compactions > 0 && el("p", { class: "notice warn" },
      `The client compacted first: a history was rewritten ${plural(f.client_compactions, "time")} before it reached winnow. `,
      "The model cannot recall what left the request. Switch the client's own compaction off."),
    f.estimated_saving < 0 && f.compactions > 0 && el("p", { class: "notice warn" },
      "A compaction rewrites the cache once, so runs that end soon after one cost more than they save."),
  ];
}

/** @param {Figures} f */
function health(f) {
  const fault = (/** @type {number} */ count) => el("span", { class: count ? "bad" : "muted" }, whole(count));
  const counts = f.counted_by_winnow
    ? `${figure(f.counted_by_upstream / f.counted_by_winnow)} (${brief(f.counted_by_upstream)} to ${brief(f.counted_by_winnow)})`
    : "no usage reported";
  return table(
    [">Over budget", ">Upstream faults", ">Store faults", ">Archive misses", ">Upstream's tokens for each of winnow's"],
    [[fault(f.over_budget), fault(f.upstream_faults), fault(f.store_faults), fault(f.archive_misses), counts]]);
}

start(draw, 5);
