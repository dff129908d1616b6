// What the upstream got at a step, round by round.

import { api, byId, el, show } from "../ui.js";
import { plural } from "./figures.js";
import { wording } from "./wording.js";

/**
 * @typedef {{round: number, question: string, found: boolean}} Recall
 * @typedef {{rounds: Record<string, unknown>[], statuses: number[], recalls: Recall[], erased: number}} View
 */

// The members that hold the conversation, in any of the formats.
const spoken = ["system", "instructions", "systemInstruction", "system_instruction", "messages", "input", "contents"];
const instructing = ["system", "developer", "instructions", "systemInstruction", "system_instruction"];

/** @typedef {{label: string, value: unknown}} Said */

/** @type {(body: Record<string, unknown>) => Said[]} */
function saidIn(body) {
  return spoken.flatMap((name) => [body[name] ?? []].flat().map((value) => {
    const { role, type } = Object(value);
    return { label: String(instructing.includes(name) ? name : role ?? (name === "input" && type ? type : name)), value };
  }));
}

/** @type {(label: string, preview: string, open: boolean, ...content: HTMLElement[]) => HTMLElement} */
function fold(label, preview, open, ...content) {
  return el("details", { class: "fold", open }, el("summary", {}, label, el("span", { class: "muted preview" }, preview)), ...content);
}

/**
 * Opens what a reader comes for: the instructions, what winnow wrote, and what is new.
 * @type {(said: Said, isNew: boolean) => HTMLElement}
 */
function block({ label, value }, isNew) {
  const text = el("pre", {}, ...wording(value));
  const preview = Array.from(text.querySelectorAll(".words"), (words) => words.textContent.slice(0, 200)).join(" ");
  return fold(label, preview, isNew || instructing.includes(label) || text.querySelector("mark") !== null, text);
}

/** @type {(view: View, index: number) => HTMLElement} */
function round({ rounds, statuses, recalls }, index) {
  const { tools: declared, ...members } = rounds[index];
  const tools = Array.isArray(declared) && declared.flatMap((tool) => tool?.functionDeclarations ?? tool?.function_declarations ?? [tool]);
  const settings = Object.fromEntries(Object.entries(members).filter(([name]) => !spoken.includes(name)));
  const [said, before] = [saidIn(members), saidIn(rounds[index - 1] ?? {})];
  let same = 0;
  while (same < before.length && JSON.stringify(said[same]) === JSON.stringify(before[same])) same++;
  const blocks = said.map((piece, i) => block(piece, i === said.length - 1 || (index > 0 && i >= same)));
  const asked = recalls.filter((recall) => recall.round === index).map(({ question, found }) =>
    el("p", { class: `notice ${found ? "info" : "warn"}` }, "The model asked ", el("code", {}, question), found ? ": found" : ": not found"));
  const json = (/** @type {unknown} */ value) => el("pre", {}, JSON.stringify(value, null, 2));
  return el("div", { class: "stack" },
    el("details", { class: "round", open: rounds.length === 1 || index > 0 },
      el("summary", {}, `Round ${index + 1} of ${rounds.length}: ${plural(said.length, "message")}, ${statuses[index] ? `status ${statuses[index]}` : "no answer"}`),
      fold("settings", Object.keys(settings).join(", "), false, json(settings)),
      tools && fold(plural(tools.length, "tool"), tools.map((tool) => tool?.name ?? tool?.function?.name ?? tool?.type).join(", "), false, json(tools)),
      same > 0 && fold(plural(same, "message"), `as in round ${index}`, false, ...blocks.slice(0, same)),
      ...blocks.slice(same)),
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
    el("div", { class: "row" },
      el("button", { onclick: () => byId("prompt").querySelectorAll("details").forEach((part) => part.toggleAttribute("open", true)) }, "Open all"),
      el("a", { href: `api/conversation/view?${new URLSearchParams(at)}` }, "The exact JSON")),
    ...view.rounds.map((_, index) => round(view, index)));
}
