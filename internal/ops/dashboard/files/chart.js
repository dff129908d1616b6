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
 * @property {number} [picked] the column that is highlighted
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

/** @type {(container: Element, index: number) => void} */
export function pickColumn(container, index) {
  const chart = charts.get(container);
  if (!chart) return;
  chart.picked = index;
  moveLane(container.querySelector(".picked"), chart, index);
}

/** @param {Chart} chart */
const pitchOf = ({ width = 0, columns }) => (width - margin.left - margin.right) / columns.length;

/** @type {(lane: Element | null, chart: Chart, index: number) => void} */
function moveLane(lane, chart, index) {
  lane?.setAttribute("x", String(margin.left + index * pitchOf(chart)));
  lane?.setAttribute("width", String(chart.columns[index] ? Math.max(pitchOf(chart), 2) : 0));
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
  if (!chart?.columns.length || !width || width === chart.width) return;
  chart.width = width;
  const { columns } = chart;
  const tallest = columns.reduce((most, column) => Math.max(most, column.against ?? 0, column.value), 0);
  // A limit far above the bars would flatten them.
  const limitOf = (/** @type {Column} */ column) => (column.limit && column.limit <= 2 * tallest ? column.limit : 0);
  const ticks = ticksFor(columns.flatMap((column) => [column.value, column.against ?? 0, limitOf(column)]));
  const [low, high] = [ticks[0], ticks[ticks.length - 1]];
  const y = (/** @type {number} */ value) => margin.top + ((high - value) / (high - low)) * (height - margin.top - margin.bottom);
  const pitch = pitchOf(chart);
  const thickness = Math.min(pitch > 4 ? pitch * 0.76 : pitch, 44);
  const labelEvery = Math.ceil(72 / pitch);

  const grid = ticks.flatMap((tick) => [
    svg("line", { class: tick ? "grid" : "zero", x1: margin.left, x2: width - margin.right, y1: y(tick), y2: y(tick) }),
    svg("text", { x: margin.left - 8, y: y(tick) + 4, "text-anchor": "end" }, chart.format(tick)),
  ]);
  // All shapes of a kind make one path, since a browser is slow to paint thousands of elements.
  /** @type {Map<string, string>} */
  const paths = new Map([["against", ""]]);
  /** @type {(kind: string, shape: string) => void} */
  const add = (kind, shape) => void paths.set(kind, (paths.get(kind) ?? "") + shape);
  /** @type {SVGElement[]} */
  const labels = [];
  columns.forEach((column, i) => {
    const { against, value, tone = "good" } = column;
    const middle = margin.left + (i + 0.5) * pitch;
    /** @type {(wide: number, top: number, bottom: number) => string} */
    const bar = (wide, top, bottom) => `M${middle - wide / 2} ${top}h${wide}V${bottom}h${-wide}z`;
    if (against) add("against", bar(thickness, y(against), y(0)));
    if (value) add(`value ${tone}`, bar(against !== undefined && thickness > 8 ? thickness * 0.62 : thickness, y(value), y(0)));
    if (limitOf(column)) add("limit", `M${middle - pitch * 0.3} ${y(limitOf(column))}h${pitch * 0.6}`);
    if (column.flagged) add(`flag ${tone}`, bar(3, height - margin.bottom + 2, height - margin.bottom + 9));
    if (column.marked) add("mark", `M${middle} ${y(Math.max(value, against ?? 0)) - 7}h0`);
    if (i % labelEvery === 0 && middle < width - 20) labels.push(svg("text", { x: middle, y: height - 6, "text-anchor": "middle" }, column.label));
  });
  const [title, hovered, picked] = [svg("title", {}), ...["hovered", "picked"].map((kind) => svg("rect", { class: kind, height: height - margin.bottom }))];
  const columnAt = (/** @type {Event} */ event) =>
    Math.floor((/** @type {MouseEvent} */ (event).clientX - container.getBoundingClientRect().left - margin.left) / pitch);
  const onmousemove = (/** @type {Event} */ event) => {
    title.textContent = columns[columnAt(event)]?.title ?? "";
    moveLane(hovered, chart, columnAt(event));
  };
  const onclick = (/** @type {Event} */ event) => columns[columnAt(event)] && chart.onpick?.(columnAt(event));
  container.replaceChildren(svg("svg", { width, height, role: "img", "aria-label": chart.description, class: chart.onpick && "pickable", onmousemove, onclick },
    svg("g", {}, title, svg("rect", { class: "plot", width, height }), ...grid, hovered, picked, ...Array.from(paths, ([kind, d]) => svg("path", { class: kind, d })), ...labels)));
  pickColumn(container, chart.picked ?? -1);
}
