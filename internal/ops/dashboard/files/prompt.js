// What the upstream got at a step, round by round.

import { load } from "../page.js";
import { api, byId, el, show } from "../ui.js";
import { plural } from "./figures.js";
import { indented, member, parse, textOf } from "./json.js";
import { linked, wording } from "./wording.js";

/**
 * @typedef {import("./json.js").Value} Value
 * @typedef {{round: number, question: string, found: boolean}} Recall
 * @typedef {{rounds: Value[], statuses: number[], recalls: Recall[], erased: number}} View
 * @typedef {{label: string, value: Value}} Said
 */

// The members that hold the conversation, in any of the formats.
const spoken = ["system", "instructions", "systemInstruction", "system_instruction", "messages", "input", "contents"];
const instructing = ["system", "developer", "instructions", "systemInstruction", "system_instruction"];
// A long prompt shows so many of its first and last messages, and folds the rest.
const [firstShown, lastShown] = [10, 30];

/** @type {(body: Value | undefined) => Said[]} */
function saidIn(body) {
  return spoken.flatMap((name) => {
    const found = member(body, name);
    return (found?.items ?? (found && found.source !== "null" ? [found] : [])).map((value) => {
      const role = textOf(member(value, "role")) || (name === "input" && textOf(member(value, "type")));
      return { label: role && !instructing.includes(name) ? role : name, value };
    });
  });
}

/**
 * Makes a part that opens. Its content is made only when it is first opened.
 * @type {(label: string, preview: string, open: boolean, content: () => HTMLElement[]) => HTMLElement}
 */
function fold(label, preview, open, content) {
  const fill = () => element.childElementCount === 1 && element.append(...content());
  const element = el("details", { class: "fold", open, ontoggle: fill }, el("summary", {}, label, el("span", { class: "muted preview" }, preview)));
  if (open) fill();
  return element;
}

/**
 * Opens what a reader comes for: the instructions, what winnow wrote, and what is new.
 * @type {(said: Said, isNew: boolean) => HTMLElement}
 */
function block({ label, value }, isNew) {
  const text = el("pre", {}, ...wording(value));
  const preview = Array.from(text.querySelectorAll(".words"), (words) => words.textContent.slice(0, 200)).join(" ");
  return fold(label, preview, isNew || instructing.includes(label) || text.querySelector("mark") !== null, () => [text]);
}

/** @type {(view: View, index: number) => HTMLElement} */
function round({ rounds, statuses, recalls }, index) {
  const tools = member(rounds[index], "tools");
  const declared = tools?.items?.flatMap((tool) => (member(tool, "functionDeclarations") ?? member(tool, "function_declarations"))?.items ?? [tool]);
  const settings = (rounds[index].members ?? []).filter(([name]) => name !== "tools" && !spoken.includes(name));
  const [said, before] = [saidIn(rounds[index]), saidIn(rounds[index - 1])];
  let same = 0;
  while (same < before.length && said[same]?.value.source === before[same].value.source) same++;
  /** @type {(from: number, to: number) => HTMLElement[]} */
  const blocks = (from, to) => said.slice(from, to).map((piece, i) => block(piece, from + i === said.length - 1 || (index > 0 && from + i >= same)));
  const [gap, rest] = said.length - same > 2 * (firstShown + lastShown) ? [same + firstShown, said.length - lastShown] : [same, same];
  const asked = recalls.filter((recall) => recall.round === index).map(({ question, found }) =>
    el("p", { class: `notice ${found ? "info" : "warn"}` }, "The model asked ", el("code", {}, ...linked(question)), found ? ": found" : ": not found"));
  const json = (/** @type {Value} */ value) => () => [el("pre", {}, indented(value))];
  const toolName = (/** @type {Value} */ tool) => textOf(member(tool, "name") ?? member(member(tool, "function"), "name") ?? member(tool, "type"));
  return el("div", { class: "stack" },
    el("details", { class: "round", open: rounds.length === 1 || index > 0 },
      el("summary", {}, `Round ${index + 1} of ${rounds.length}: ${plural(said.length, "message")}, ${statuses[index] ? `status ${statuses[index]}` : "no answer"}`),
      fold("settings", settings.map(([name]) => name).join(", "), false, json({ source: "{}", members: settings })),
      tools && declared && fold(plural(declared.length, "tool"), declared.map(toolName).join(", "), false, json(tools)),
      same > 0 && fold(plural(same, "message"), `as in round ${index}`, false, () => blocks(0, same)),
      ...blocks(same, gap),
      rest > gap && fold(plural(rest - gap, "more message"), "", false, () => blocks(gap, rest)),
      ...blocks(rest, said.length)),
    ...asked);
}

function openAll() {
  for (let closed; (closed = byId("prompt").querySelectorAll("details:not([open])")).length > 0;) {
    for (const part of closed) {
      part.toggleAttribute("open", true);
      part.dispatchEvent(new Event("toggle")); // the browser's own comes later, and this part may hold others
    }
  }
}

/** @type {(text: string) => View} */
function parseView(text) {
  const view = parse(text);
  const [statuses, recalls, erased] = ["statuses", "recalls", "erased"].map((name) => JSON.parse(textOf(member(view, name))));
  return { rounds: member(view, "rounds")?.items ?? [], statuses, recalls, erased };
}

/** @param {import("./messages.js").At} at */
export function showPrompt(at) {
  const drawView = (/** @type {View} */ view) => show("step", el("div", { id: "prompt", class: "stack" },
    view.erased > 0 && el("p", { class: "notice warn" }, `Erased since then, and marked below: ${view.erased} of its rules and facts.`),
    el("div", { class: "row" }, el("button", { onclick: openAll }, "Open all"), el("a", { href: `api/conversation/view?${new URLSearchParams(at)}` }, "The exact JSON")),
    ...view.rounds.map((_, index) => round(view, index))));
  return load("step", "conversation/view", at, drawView, (path, { query }) => api(path, { query, parse: parseView }));
}
