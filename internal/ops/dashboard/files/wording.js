// A piece of a request, in any of the formats, as text that a person can read.

import { address } from "../page.js";
import { el } from "../ui.js";
import { textOf } from "./json.js";

// The members that hold words. The others are ids, types and options.
const worded = [
  "content", "text", "thinking", "output", "tool_calls", "function", "arguments", "input",
  "parts", "functionCall", "function_call", "args", "functionResponse", "function_response", "response", "result", "error", "winnow",
];
const media = /"(?:data:[^,"]*,)?[\w+/=-]{500}[\w+/=-]*"/g;
// The lines with which winnow's stubs, record, rules, facts and holes begin or end.
const noteLine = /^((?:\[(?:winnow|end of winnow|§|erased)|<winnow-).*)$/m;
const passageLines = 25; // as in conversations.css

/**
 * Returns a text in which each message's id is a link to that message.
 * @type {(text: string) => (string | HTMLElement)[]}
 */
export function linked(text) {
  const step = text.includes("§") && address({ message: "", show: "", fate: "", offset: "" });
  return text.split(/(§[0-9a-f]{8,})/).map((part, i) => (i % 2 ? el("a", { href: `${step}&message=${part}` }, part) : part));
}

/** @param {string} text */
const marked = (text) => text.split(noteLine).flatMap((part, i) => (i % 2 ? [el("mark", {}, ...linked(part))] : linked(part)));

/**
 * Divides a text into passages, so that the browser can skip those that are off the screen.
 * @param {string} text
 */
function words(text) {
  const [lines, element] = [text.split(/(?<=\n)/), el("span", { class: "words" })];
  for (let first = 0; first < lines.length; first += passageLines) {
    const part = lines.slice(first, first + passageLines).join("");
    const passage = element.appendChild(el("span", { class: "passage" }, part));
    const mark = () => passage.replaceChildren(...marked(part));
    // A record can hold thousands of ids, so a passage gets its links only as it nears the screen.
    if (first === 0 || noteLine.test(part)) mark();
    else passage.addEventListener("contentvisibilityautostatechange", (event) => "skipped" in event && !event.skipped && !passage.firstElementChild && mark());
  }
  return element;
}

/**
 * Returns an element for each text, without JSON's escapes, and for each object's other members.
 * @param {import("./json.js").Value} value
 * @returns {HTMLElement[]}
 */
export function wording(value) {
  if (value.source === "null" || value.source === '""') return [];
  if (value.items) return value.items.flatMap(wording);
  if (!value.members) return [words(textOf(value))];
  const members = value.members.filter(([name, part]) => name !== "role" && !(name === "type" && textOf(part).endsWith("text")));
  const details = members.filter(([name]) => !worded.includes(name))
    .map(([name, { source }]) => `${name}: ${source.replace(media, (quoted) => `"(${quoted.length - 2} characters of base64)"`)}`);
  // A call's input is the model's own JSON, in which any member may matter.
  const texts = members.filter(([name]) => worded.includes(name)).flatMap(([name, part]) => (["input", "args"].includes(name) ? [words(textOf(part))] : wording(part)));
  return details.length ? [el("span", { class: "muted" }, details.join(", ")), ...texts] : texts;
}
