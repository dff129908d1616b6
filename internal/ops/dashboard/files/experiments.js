import { load, start } from "../page.js";
import { byId, el, fill, show } from "../ui.js";
import { svg } from "./chart.js";
import { currencyName, currencyNote, figure, moment, plural, share, whole } from "./figures.js";

/**
 * @typedef {object} Measure
 * @property {string} name
 * @property {string} label
 * @property {number} count
 * @property {number | null} mean
 * @property {boolean} [pass_rate]
 * @property {number} [difference]
 * @property {{low: number, high: number}} [interval]
 * @property {string} [verdict]
 *
 * @typedef {{name: string, policy: string, budget?: number, window?: number, settings?: Record<string, string>, weight: number,
 *   conversations: number, estimated_steps: number, measures: Measure[], decision?: {outcome: string, sentence: string}}} Arm
 * @typedef {{name: string, running: boolean, observed: boolean, updated?: string, superseded?: boolean, settings_unknown?: boolean,
 *   currency: string, arms: Arm[]}} Report
 */

const number = { class: "number" };

/** @type {Record<string, string>} */
const outcomeTones = { cheaper: "good", worse: "bad", "not cheaper": "warn", "not known yet": "warn" };

/** @param {Measure} measure */
function toneOf({ name, verdict }) {
  if (verdict !== "higher" && verdict !== "lower") return "muted";
  // Fewer steps may mean giving up, and recalls are the tool doing its job.
  if (["steps", "recalls", "output_tokens"].includes(name)) return "info";
  return (verdict === "higher") === (name === "score") ? "good" : "bad";
}

/**
 * Draws an interval about a line that stands for no difference.
 * @param {Measure} measure
 */
function plot(measure) {
  const { interval, difference = 0 } = measure;
  if (!interval) return null;
  const reach = Math.max(-interval.low, interval.high, 1e-9);
  const x = (/** @type {number} */ value) => 60 + (55 * value) / reach;
  return svg("svg", { class: `interval ${toneOf(measure)}`, width: 120, height: 20, "aria-hidden": "true" },
    svg("line", { class: "zero", x1: x(0), x2: x(0), y1: 0, y2: 20 }),
    svg("line", { x1: x(interval.low), x2: x(interval.high), y1: 10, y2: 10 }),
    svg("circle", { cx: x(difference), cy: 10, r: 3.5 }));
}

/** @type {(measure: Measure, first: Measure) => HTMLElement[]} */
function comparison(measure, first) {
  const { difference, interval, pass_rate: inPoints } = measure;
  const signed = (/** @type {number} */ value) => (value > 1e-9 ? "+" : "") + figure(inPoints ? 100 * value : value);
  const relative = difference && first.mean && first.mean > 0 ? ` (${difference > 0 ? "+" : ""}${share(difference, first.mean)})` : "";
  return [
    el("td", number, difference === undefined ? "–" : signed(difference), el("span", { class: "muted" }, inPoints && difference !== undefined ? " points" : relative)),
    el("td", { class: interval ? "number bounds" : "number none" }, interval ? `${signed(interval.low)} to ${signed(interval.high)}` : "–"),
    el("td", {}, plot(measure)),
    el("td", {}, el("span", { class: `badge ${toneOf(measure)}` }, measure.verdict)),
  ];
}

/** @param {Arm} arm */
function settingsOf({ policy, budget, window, settings = {}, weight }) {
  const limit = budget ? ` at ${whole(budget)}` : window ? ` in a window of ${whole(window)}` : "";
  return policy ? [policy + limit, ...Object.entries(settings).map((entry) => entry.join(" ")), `weight ${weight}`].join(", ") : "removed";
}

/** @type {(measure: Measure, arm: Arm) => string} */
function meanOf({ name, mean, count, pass_rate: passRate }, arm) {
  if (mean === null) return "–";
  if (name === "score") return `${passRate ? `${figure(100 * mean)}%` : figure(mean)}, ${whole(count)} scored`;
  return count < arm.conversations ? `${figure(mean)}, ${whole(count)} counted` : figure(mean);
}

/** @type {(arms: Arm[], currency: string, observed: boolean) => HTMLElement} */
function sideBySide(arms, currency, observed) {
  const [first] = arms;
  const head = el("tr", {}, el("th", {}, "Mean per conversation"), ...arms.flatMap((arm) => [
    el("th", number, el("strong", {}, arm.name), settingsOf(arm)),
    ...(arm === first ? [] : [el("th", number, `Against ${first.name}`), el("th", { class: "number none" }, "95% interval"), el("th"), el("th")]),
  ]));
  const sizes = el("tr", {}, el("td", {}, "Conversations"), ...arms.flatMap((arm) => [
    el("td", number, figure(arm.conversations)),
    ...(arm === first ? [] : Array.from({ length: 4 }, () => el("td"))),
  ]));
  const rows = first.measures.map((base, i) => el("tr", {}, el("td", {}, base.label, base.name === "cost" && `, ${currencyName(currency)}`,
    observed && ["cost", "input_tokens"].includes(base.name) && " (modelled)"), ...arms.flatMap((arm) => {
    const measure = arm.measures[i];
    return [el("td", number, meanOf(measure, arm)), ...(arm === first ? [] : comparison(measure, base))];
  })));
  return el("div", { class: "scroll" }, el("table", {}, el("thead", {}, head), fill(el("tbody"), {}, [sizes, ...rows])));
}

/** @type {(report: Report, minimum: number) => HTMLElement} */
function card({ name, running, observed, updated, superseded, settings_unknown: unknown, currency, arms }, minimum) {
  const estimated = arms.filter((arm) => arm.estimated_steps).map((arm) => `${plural(arm.estimated_steps, "step")} of ${arm.name}`);
  return el("section", { class: "card" },
    el("div", { class: "row" },
      el("h2", {}, name),
      el("span", { class: running ? "badge good" : "badge muted" }, running ? "running" : updated ? `ended ${moment(updated)}` : "ended"),
      observed && el("span", { class: "badge info" }, "observe mode: no arm was applied")),
    ...arms.map(({ decision }) => decision && el("p", { class: `notice decision ${outcomeTones[decision.outcome]}` }, decision.sentence)),
    superseded && el("p", { class: "notice info" }, "Its arms have changed since, so these results are kept apart."),
    unknown && el("p", { class: "notice warn" }, "Some results are from an earlier winnow, which recorded only each arm's policy."),
    // A table for each pair keeps every verdict on screen.
    ...(arms.length === 1 ? [arms] : arms.slice(1).map((arm) => [arms[0], arm])).map((pair) => sideBySide(pair, currency, observed)),
    arms.some((arm) => arm.conversations) && currencyNote(currency) && el("p", { class: "notice info" }, currencyNote(currency)),
    estimated.length > 0 && el("p", { class: "notice warn" }, `Tokens and cost are estimates for ${estimated.join(" and ")}.`),
    el("small", { class: "muted" },
      `An interval needs ${minimum} conversations with a value in each arm, and holds however often you look. `,
      "Scores come from winnow run --check or POST /winnow/outcomes."));
}

/** @param {{min_conversations: number, experiments: Report[]}} results */
function showAll({ experiments, min_conversations: minimum }) {
  byId("none").hidden = experiments.length > 0;
  show("experiments", ...experiments.map((report) => card(report, minimum)));
}

start(() => load("experiments", "experiments", {}, showAll), 30);
