import { api, attempt, byId, el, keepFresh, remember, show, table } from "../ui.js";
import { showChart } from "./chart.js";
import { brief, currencyName, currencyNote, decimalsFor, figure, headline, money, plural, reasons, rounded, share, tone, whole } from "./figures.js";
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

const period = /** @type {HTMLSelectElement} */ (byId("period"));
const mode = /** @type {HTMLSelectElement} */ (byId("mode"));
const currencies = /** @type {HTMLSelectElement} */ (byId("currency"));
const division = /** @type {HTMLSelectElement} */ (byId("by"));

/** @param {string} name */
const chosen = (name) => new URLSearchParams(location.search).get(name);

// The currency with no name needs one in the address.
const unnamed = "units";

/** @type {(name: string) => Promise<Summary>} */
function load(name) {
  const currency = chosen("currency");
  return api("stats", { query: { period: name, ...(currency && { currency: currency === unnamed ? "" : currency }) } });
}

/** Opens on the address's period, or else the shortest that holds all of the month's requests. */
async function open() {
  const month = await load("month");
  const requests = (/** @type {Summary} */ summary) => summary.live.requests + summary.observed.requests;
  mode.value = chosen("mode") ?? (month.observing ? "observed" : "live");
  division.value = chosen("by") ?? "";
  division.value ||= "client";
  period.value = chosen("period") ?? "";
  if (period.value) return refresh();
  for (const name of ["hour", "day", "week", "month"]) {
    const summary = await load(name);
    if (requests(summary) >= requests(month) || name === "month") {
      period.value = name;
      return render(summary);
    }
  }
}

async function refresh() {
  const asked = period.value;
  const summary = await load(asked);
  if (asked === period.value) await render(summary);
}

/** @param {Summary} summary */
function render(summary) {
  if (!summary[mode.value === "observed" ? "observed" : "live"].requests && summary.live.requests + summary.observed.requests) {
    mode.value = summary.live.requests ? "live" : "observed";
  }
  const observed = mode.value === "observed";
  const traffic = observed ? "observed" : "live";
  const totals = { ...summary[traffic], currency: summary.currency, by_currency: summary.by_currency[traffic] };
  mode.hidden = !(observed ? summary.live : summary.observed).requests;
  show("warning", summary.warning);
  byId("warning").hidden = !summary.warning;
  byId("observing").hidden = !observed;
  byId("content").hidden = totals.requests + totals.own_calls === 0;
  byId("nothing").hidden = !byId("content").hidden || Boolean(summary.warning);
  byId("invitation").hidden = summary.listen.endsWith(":0"); // the system chose the port
  show("base-url", `http://${summary.listen.replace(/^(0\.0\.0\.0|\[::\])?(?=:)/, location.hostname)}/v1`);
  show("headline", ...headline(totals, observed));
  showCharts(summary, traffic);
  show("bill", bill(totals));
  show("reasons", ...whyNot(totals));
  show("health", health(totals));
  showCurrencies(totals);
  return showSpenders(period.value, traffic, totals);
}

/** @param {Priced} f */
function showCurrencies({ currency, by_currency: priced }) {
  const names = [...new Set([currency, ...priced.map((m) => m.currency)])].sort();
  if (names.join() !== Array.from(currencies.options, (option) => option.value).join() || currencies.length === 0) {
    show("currency", ...names.map((name) => el("option", { value: name }, `In ${currencyName(name)}`)));
  }
  currencies.value = currency;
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
  let soFar = 0;
  const points = shown.map(({ start, [mode]: f }) => ({
    label: new Date(start).toLocaleString(undefined, style),
    cost: f ? f.cost + f.own_cost : 0,
    without: f?.estimated_baseline_cost ?? 0,
    soFar: (soFar += f?.estimated_saving ?? 0),
  }));
  show("cost-title", `Cost per ${unit}, in ${currencyName(currency)}`);
  showChart(byId("cost-chart"), {
    description: `Cost per ${unit}, with and without winnow`,
    format: brief,
    columns: points.map(({ label, cost, without }) => ({
      label, value: cost, against: without, tone: cost > without ? "bad" : "good",
      title: `${label}: ${money(cost, currency)} with winnow, ${money(without, currency)} without`,
    })),
  });
  show("saving-title", `Net saving so far (estimate), in ${currencyName(currency)}`);
  showChart(byId("saving-chart"), {
    description: "Net saving since the start of the period",
    format: brief,
    columns: points.map(({ label, soFar }) => ({ label, value: soFar, tone: tone(soFar), title: `${label}: ${money(soFar, currency)}` })),
  });
}

/** @type {(label: string, note: string) => HTMLElement} */
const explained = (label, note) => el("div", {}, label, el("small", { class: "muted" }, note));

/** @param {Priced} exact */
function bill(exact) {
  const f = rounded(exact);
  const amount = (/** @type {number} */ value) => money(value, f.currency, decimalsFor(exact));
  const answered = f.input_tokens + f.output_tokens - f.recall_tokens;
  const cached = f.cache_read_tokens
    ? `${share(f.cache_read_tokens, f.input_tokens)} of all input was read from the cache`
    : "The upstream reported no cached tokens; with a cache, the saving is smaller";
  return table(["", ">Tokens", ">Cost"], [
    [explained("Without winnow (estimate)", "The whole history on every step"), "", amount(f.estimated_baseline_cost)],
    [explained("With winnow: answers", cached), brief(answered), amount(f.cost - f.recall_cost)],
    [explained("With winnow: hidden recall rounds", plural(f.recalls, "recall")), brief(f.recall_tokens), amount(f.recall_cost)],
    ...(f.own_calls ? [[explained("With winnow: its own calls", `${plural(f.own_calls, "call")} for rules and facts`), brief(f.own_tokens), amount(f.own_cost)]] : []),
    [el("strong", {}, "Net saving (estimate)"), "", el("strong", { class: tone(f.estimated_saving) }, amount(f.estimated_saving))],
  ]);
}

/** @param {Figures} f */
function whyNot(f) {
  const rows = /** @type {import("./figures.js").Reason[]} */ (Object.keys(reasons))
    .filter((reason) => f[reason])
    .sort((a, b) => f[b] - f[a])
    .map((reason) => [explained(...reasons[reason]), whole(f[reason]), share(f[reason], f.requests)]);
  return [
    rows.length ? table(["", ">Requests", ">Share"], rows) : el("p", { class: "empty" }, "Every request was trimmed."),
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

for (const select of [period, mode, currencies, division]) {
  select.addEventListener("change", () => {
    remember({ [select.id]: select.value || unnamed });
    attempt(refresh);
  });
}
await attempt(open);
keepFresh(refresh, 5);
