// A chart of columns, drawn in SVG at the width of its container.

import { fill } from "../ui.js";

/**
 * @typedef {object} Column
 * @property {string} label under the axis
 * @property {string} title on hover
 * @property {number} value the solid bar
 * @property {number} [against] the pale bar behind it
 * @property {number} [limit] a dashed line
 * @property {string} [tone] a class that colours the solid bar
 * @property {boolean} [marked] has a dot above it
 * @property {boolean} [flagged] has a tick under the axis, which shows however small the bar is
 *
 * @typedef {object} Chart
 * @property {string} description
 * @property {Column[]} columns
 * @property {(value: number) => string} format
 * @property {(index: number) => void} [onpick]
 * @property {number} [picked] set by pickColumn
 * @property {number} [width] at which it was last drawn
 */

/** @type {(tag: string, attributes: import("../ui.js").Attributes, ...children: import("../ui.js").Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const height = 210;
const margin = { top: 14, right: 6, bottom: 28, left: 52 };

/** @type {WeakMap<Element, Chart>} */
const charts = new WeakMap();
const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => draw(target)));

/**
 * Draws a chart, and again whenever its container changes width.
 * @param {HTMLElement} container
 * @param {Chart} chart
 */
export function showChart(container, chart) {
  charts.set(container, chart);
  resized.observe(container);
  draw(container);
}

/**
 * Highlights a column, without drawing thousands of others again.
 * @type {(container: Element, index: number) => void}
 */
export function pickColumn(container, index) {
  const chart = charts.get(container);
  if (chart) chart.picked = index;
  container.querySelector(".picked")?.classList.remove("picked");
  container.querySelectorAll(".column")[index]?.classList.add("picked");
}

/**
 * Returns round values that span zero and all the given ones.
 * @param {number[]} values
 */
function ticksFor(values) {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0);
  const rough = (high - low) / 4 || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 2.5, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, i) => (first + i) * step);
}

/** @param {Element} container */
function draw(container) {
  const chart = charts.get(container);
  const width = container.clientWidth;
  if (!chart || !width || width === chart.width) return;
  chart.width = width;
  const { columns } = chart;
  const tallest = columns.reduce((most, column) => Math.max(most, column.against ?? 0, column.value), 0);
  // A limit far above the bars would flatten them.
  const limitOf = (/** @type {Column} */ column) => (column.limit && column.limit <= 2 * tallest ? column.limit : 0);
  const ticks = ticksFor(columns.flatMap((column) => [column.value, column.against ?? 0, limitOf(column)]));
  const [low, high] = [ticks[0], ticks[ticks.length - 1]];
  const y = (/** @type {number} */ value) => margin.top + ((high - value) / (high - low)) * (height - margin.top - margin.bottom);
  const pitch = (width - margin.left - margin.right) / columns.length;
  const thickness = Math.min(pitch > 4 ? pitch * 0.76 : pitch, 44);
  const labelEvery = Math.ceil(72 / pitch);

  const grid = ticks.flatMap((tick) => [
    svg("line", { class: tick ? "grid" : "zero", x1: margin.left, x2: width - margin.right, y1: y(tick), y2: y(tick) }),
    svg("text", { x: margin.left - 8, y: y(tick) + 4, "text-anchor": "end" }, chart.format(tick)),
  ]);
  const groups = columns.map((column, i) => {
    const left = margin.left + i * pitch;
    const middle = left + pitch / 2;
    /** @type {(value: number, kind: string, wide: number) => SVGElement} */
    const bar = (value, kind, wide) =>
      svg("rect", { class: kind, x: middle - wide / 2, width: wide, y: Math.min(y(value), y(0)), height: Math.abs(y(value) - y(0)) });
    const { against, value } = column;
    const limit = limitOf(column);
    return svg("g", { class: "column", onclick: chart.onpick && (() => chart.onpick?.(i)) },
      svg("title", {}, column.title),
      svg("rect", { class: "lane", x: left, width: Math.max(pitch, 2), y: 0, height: height - margin.bottom }),
      against !== undefined && bar(against, "against", thickness),
      bar(value, `value ${column.tone ?? "good"}`, against !== undefined && thickness > 8 ? thickness * 0.62 : thickness),
      limit > 0 && svg("line", { class: "limit", x1: left + pitch * 0.2, x2: left + pitch * 0.8, y1: y(limit), y2: y(limit) }),
      column.flagged && svg("rect", { class: `flag ${column.tone}`, x: middle - 1.5, width: 3, y: height - margin.bottom + 2, height: 7 }),
      column.marked && svg("circle", { class: "mark", cx: middle, cy: y(Math.max(value, against ?? 0)) - 7, r: 3 }),
      i % labelEvery === 0 && middle < width - 20 && svg("text", { x: middle, y: height - 6, "text-anchor": "middle" }, column.label));
  });
  const root = svg("svg", { width, height, role: "img", "aria-label": chart.description, class: chart.onpick && "pickable" });
  container.replaceChildren(fill(root, {}, [...grid, ...groups]));
  pickColumn(container, chart.picked ?? -1);
}
