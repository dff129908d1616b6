// A workspace's rules, and an operator's decisions on them.

import { attempt, redraw } from "../page.js";
import { api, badge, byId, el } from "../ui.js";
import { day } from "./figures.js";

/**
 * @typedef {{version: number, category: string, text: string, status: string, schema_version?: string,
 *   source?: string, review_by?: string, author?: string, created?: string, imported_by?: string,
 *   confirmed_by?: string, confirmed_at?: string, removed_by?: string}} Version
 * @typedef {Version & {key: string, active_version?: number, waiting_versions?: number[], stale?: boolean,
 *   overdue?: boolean, versions: Version[]}} Rule
 * @typedef {{key: string, version: number, action: "confirm" | "reject" | "undo", schema_version: string, by: string}} Decision
 * @typedef {{key: string, version: number, element: HTMLElement}} Place
 */

const operator = /** @type {HTMLInputElement} */ (byId("operator"));
operator.value = localStorage.getItem("operator") ?? "";
operator.addEventListener("input", () => localStorage.setItem("operator", operator.value));

/** @param {Version} version */
function wording(version) {
  const record = [
    `version ${version.version}`,
    version.confirmed_by ? `confirmed by ${version.confirmed_by} ${day(version.confirmed_at)}` : `proposed by ${version.author} ${day(version.created)}`,
    version.removed_by && `${version.status} by ${version.removed_by}`,
    version.imported_by && `imported by ${version.imported_by}`,
    version.schema_version && `for schema ${version.schema_version}`,
    version.review_by && `review by ${version.review_by}`,
    version.source && `source: ${version.source}`,
  ];
  return el("div", {}, el("p", { class: "wording" }, version.text), el("p", { class: "muted" }, record.filter(Boolean).join(" · ")));
}

/** @type {(rule: Rule, number: number, ...more: import("../ui.js").Child[]) => HTMLElement} */
export function entry(rule, number, ...more) {
  const version = rule.versions[number - 1];
  const others = rule.versions.filter((other) => other !== version).reverse();
  return el("article", { class: "rule" },
    el("div", { class: "row" },
      el("h3", {}, rule.key),
      badge(version.category, "info"),
      number === rule.active_version && rule.stale && badge("stale", "bad"),
      number === rule.active_version && rule.overdue && badge("review overdue", "warn")),
    wording(version),
    ...more,
    others.length > 0 && el("details", {}, el("summary", { class: "muted" }, `Other versions (${others.length})`), ...others.map(wording)));
}

/**
 * What has been decided keeps its place in the list, so that the next proposal
 * does not move under the pointer.
 * @type {Set<Place>}
 */
const decided = new Set();
let deciding = false;

export const forgetDecisions = () => decided.clear();

/** @type {(label: string, name: string, act: () => Promise<void>) => HTMLElement} */
function button(label, name, act) {
  const onclick = async (/** @type {Event} */ event) => {
    if (deciding || (event instanceof MouseEvent && event.detail > 1)) return; // the second half of a double click
    deciding = true;
    await attempt(async () => {
      await act();
      await redraw();
    });
    deciding = false;
  };
  return el("button", { type: "button", class: name, onclick }, label);
}

/** @type {(workspace: string, schema: string, rule: Rule, number: number) => Place} */
function question(workspace, schema, rule, number) {
  const { key, active_version: active, waiting_versions: waiting = [] } = rule;
  const written = rule.versions[number - 1].schema_version;
  const outdated = Boolean(schema && written && written !== schema);
  const earlier = waiting.filter((other) => other < number);
  const notes = [
    outdated && `Written for schema ${written}. Check that it holds for ${schema}.`,
    active && active !== number && `It would replace version ${active}.`,
    number !== active && waiting.length > 1 && `It is one of ${waiting.length} proposals for this key.`,
    earlier.length > 0 && `Confirming it also closes the earlier ${earlier.length > 1 ? "ones" : "one"}.`,
  ].filter(Boolean);
  /** @type {(decision: Decision) => Promise<Rule>} */
  const send = (decision) => api("workspace/decision", { query: { workspace }, body: decision });
  /** @type {(action: "confirm" | "reject") => () => Promise<void>} */
  const decide = (action) => async () => {
    const decision = { key, version: number, action, schema_version: schema, by: operator.value };
    const after = await send(decision);
    const undo = async () => {
      // A confirmation for a new schema makes a new version.
      await send({ ...decision, action: "undo", version: action === "confirm" ? (after.active_version ?? 0) : number });
      decided.delete(place);
    };
    buttons.replaceChildren(el("strong", {}, action === "confirm" ? "Confirmed." : "Rejected."), button("Undo", "undo", undo));
    if (place.element.isConnected) decided.add(place);
  };
  const buttons = el("div", { class: "row" },
    button((number === active ? "Reconfirm" : "Confirm") + (outdated ? ` for ${schema}` : ""), "confirm", decide("confirm")),
    number !== active && button("Reject", "reject", decide("reject")));
  const place = { key, version: number, element: entry(rule, number, notes.length > 0 && el("p", { class: "warn" }, notes.join(" ")), buttons) };
  return place;
}

/**
 * Returns the stale rules and every proposal, among what has just been decided.
 * @type {(workspace: string, schema: string, rules: Rule[]) => HTMLElement[]}
 */
export function decisions(workspace, schema, rules) {
  const open = rules.flatMap((rule) =>
    [...(rule.stale ? [rule.active_version ?? 0] : []), ...(rule.waiting_versions ?? [])].map((number) => question(workspace, schema, rule, number)));
  return [...decided, ...open].sort((a, b) => a.key.localeCompare(b.key) || a.version - b.version).map((place) => place.element);
}
