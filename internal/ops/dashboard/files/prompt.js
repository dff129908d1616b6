// What the upstream got at a step, round by round.

import { api, el, show } from "../ui.js";
import { plural } from "./figures.js";

/**
 * @typedef {{round: number, question: string, found: boolean}} Recall
 * @typedef {{rounds: Record<string, unknown>[], statuses: number[], recalls: Recall[], erased: number}} View
 */

// The members that hold the conversation, in any of the formats.
const spoken = ["system", "instructions", "messages", "input"];
const unlabelled = ["content", "text", "output", "function"];

/**
 * Gives a piece of a request as plain text, without JSON's escapes.
 * @param {unknown} value
 * @returns {string}
 */
function readable(value) {
  if (value === null) return "";
  if (typeof value !== "object") return String(value);
  const lines = Array.isArray(value) ? value.map(readable) : Object.entries(value)
    .filter(([name, part]) => name !== "role" && !(name === "type" && String(part).endsWith("text")))
    .map(([name, part]) => (unlabelled.includes(name) ? "" : `${name}: `) + readable(part));
  return lines.filter(Boolean).join("\n");
}

/** @type {(label: string, text: string, open: boolean) => HTMLElement} */
function block(label, text, open) {
  return el("details", { open }, el("summary", { class: "muted" }, label), el("pre", {}, text));
}

/** @type {(view: View, index: number) => HTMLElement} */
function round({ rounds, statuses, recalls }, index) {
  const { tools, ...members } = rounds[index];
  const settings = Object.fromEntries(Object.entries(members).filter(([name]) => !spoken.includes(name)));
  const said = spoken.flatMap((name) => [members[name] ?? []].flat().map((piece) => {
    const { role, type } = Object(piece);
    return block(role ?? (name === "input" && type ? type : name), readable(piece), true);
  }));
  const asked = recalls.filter((recall) => recall.round === index).map(({ question, found }) =>
    el("p", { class: `notice ${found ? "info" : "warn"}` }, `The model recalled ${question}: ${found ? "found" : "not found"}`));
  return el("div", { class: "stack" },
    el("details", { class: "round", open: rounds.length === 1 },
      el("summary", {}, `Round ${index + 1} of ${rounds.length}: status ${statuses[index]}`),
      block("settings", JSON.stringify(settings, null, 2), false),
      Array.isArray(tools) && block(plural(tools.length, "tool"), JSON.stringify(tools, null, 2), false),
      ...said),
    ...asked);
}

// Replies can arrive out of order, and only the last one asked for may show.
let latestRequest = 0;

/** @param {{tenant: string, id: string, step: string}} at */
export async function showPrompt(at) {
  const request = ++latestRequest;
  /** @type {View | Error} */
  const view = await api("conversation/view", { query: at }).catch((error) => error);
  if (request !== latestRequest) return;
  if (view instanceof Error) return show("prompt", el("p", { class: "notice bad" }, view.message));
  show("prompt",
    view.erased > 0 && el("p", { class: "notice warn" }, `Erased since then, and marked below: ${view.erased} of its rules and facts.`),
    ...view.rounds.map((_, index) => round(view, index)),
    el("a", { href: `api/conversation/view?${new URLSearchParams(at)}` }, "The exact JSON"));
}
