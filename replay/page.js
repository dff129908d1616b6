// Draws the run that is selected. Users' text only ever becomes a text node.

/** @typedef {{step: number, bands: number[] | null}} Compaction */
/** @typedef {{step: number, message: number, text: string}} Loss */
/** @typedef {{policy: string, bill: number, needed: number, kept: number, sent: number[], compactions: Compaction[] | null, losses: Loss[] | null}} Picture */
/** @typedef {{name: string, steps: number[], full: number[], pictures: Picture[]}} Portrait */

const shades = ["whole", "stub", "excerpt", "dropped"];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {number} n */
const thousands = (n) => n.toLocaleString("en-US");
/** @param {number[]} list */
const largest = (list) => list.reduce((a, b) => Math.max(a, b), 0);

/** @type {Portrait[]} */
const portraits = JSON.parse(byId("portraits").textContent ?? "");
const budget = Number(byId("pictures").dataset.budget);

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function el(tag, attributes, ...children) {
  const drawn = ["svg", "path", "line", "title"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/**
 * A drawing in which x is the step and up is negative y.
 * @param {string} kind
 * @param {string} label
 * @param {number} steps
 * @param {number} height
 * @param {Element[]} shapes
 */
function plot(kind, label, steps, height, shapes) {
  const viewBox = `0 ${-height} ${steps} ${height}`;
  return el("svg", { class: kind, viewBox, preserveAspectRatio: "none", role: "img", "aria-label": label }, ...shapes);
}

/** @param {string} shade @param {number[]} heights one for each step */
function bars(shade, heights) {
  return el("path", { class: shade, d: `M0 0${heights.map((height) => `V${-height}h1`).join("")}V0z` });
}

/** @param {Portrait} run @param {Picture} picture */
function drawMap(run, picture) {
  const compactions = picture.compactions ?? [];
  const outlines = shades.map(() => "");
  compactions.forEach(({ step, bands }, n) => {
    const width = (compactions[n + 1]?.step ?? run.steps.length) - step;
    for (let b = 0, message = 0; bands && b < bands.length; message += bands[b + 1], b += 2) {
      outlines[bands[b]] += `M${step} ${-message}h${width}v${-bands[b + 1]}h${-width}z`;
    }
  });
  const evicted = shades.map((shade, n) => el("path", { class: shade, d: outlines[n] })).slice(1);
  const losses = (picture.losses ?? []).map(({ step, message, text }) =>
    el("path", { class: "lost", d: `M${step + 0.5} ${-message - 0.5}h0` }, el("title", {}, text)));
  return plot("map", "The messages in view at each step", run.steps.length, largest(run.steps),
    [bars("whole", run.steps), ...evicted, ...losses]);
}

/** @param {Portrait} run @param {Picture} picture */
function drawSizes(run, picture) {
  const limit = el("line", { class: "chosen", x1: 0, x2: run.steps.length, y1: -budget, y2: -budget });
  // A very long run would flatten its views, so the full prompt leaves at the top.
  return plot("sizes", "The tokens sent at each step", run.steps.length, Math.min(largest(run.full), 3 * largest(picture.sent)),
    [bars("dropped", run.full), bars("whole", picture.sent), ...(budget ? [limit] : [])]);
}

/** @param {Picture} picture */
function listLosses(picture) {
  const losses = picture.losses ?? [];
  const count = picture.needed - picture.kept;
  if (count === 0) return el("p", { class: "muted" }, "All that was needed was in view.");
  const title = `${thousands(count)} needed and not in view` + (count > losses.length ? ` (the first ${losses.length})` : "");
  const rows = losses.map(({ step, text }) => el("li", {}, el("span", { class: "muted" }, `step ${step + 1}`), el("code", {}, text)));
  return el("details", {}, el("summary", {}, title), el("ul", {}, ...rows));
}

/** @param {Portrait} run @param {Picture} picture */
function drawPicture(run, picture) {
  const readout = el("p", { class: "readout muted" });
  /** @param {number} step */
  const describe = (step) => {
    readout.textContent = `Step ${step + 1}: ${thousands(picture.sent[step])} tokens, where the run sent ${thousands(run.full[step])}`;
  };
  describe(run.steps.length - 1);
  const figures = `kept ${thousands(picture.kept)} of ${thousands(picture.needed)} · bill ${picture.bill.toFixed(2)}` +
    ` · compactions ${picture.compactions?.length ?? 0}`;
  const figure = el("figure", {}, el("figcaption", {}, picture.policy, el("span", { class: "muted" }, figures)),
    drawMap(run, picture), drawSizes(run, picture), readout, listLosses(picture));
  figure.addEventListener("pointermove", (event) => {
    const box = figure.getBoundingClientRect();
    const step = Math.floor(((/** @type {PointerEvent} */ (event).clientX - box.left) / box.width) * run.steps.length);
    describe(Math.max(0, Math.min(step, run.steps.length - 1)));
  });
  return figure;
}

const chooser = /** @type {HTMLSelectElement} */ (byId("run"));
chooser.append(...portraits.map((run) =>
  el("option", {}, `${run.name} (${thousands(run.steps.length)} steps, ${thousands(largest(run.full))} tokens)`)));

function show() {
  const run = portraits[chooser.selectedIndex];
  byId("pictures").replaceChildren(...run.pictures.map((picture) => drawPicture(run, picture)));
}
chooser.addEventListener("change", show);
// After Back, the browser restores the choice later than this script runs, and sends no change.
addEventListener("pageshow", () => setTimeout(show));
show();
