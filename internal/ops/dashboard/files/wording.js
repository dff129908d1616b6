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

/**
 * Returns a text in which each message's id is a link to that message.
 * @type {(text: string) => (string | HTMLElement)[]}
 */
export const linked = (text) => text.split(/(§[0-9a-f]{8,})/).map((part, i) =>
  (i % 2 ? el("a", { href: address({ message: part, show: "", fate: "", offset: "" }) }, part) : part));

/** @param {string} text */
const words = (text) => el("span", { class: "words" }, ...text.split(noteLine).flatMap((part, i) => (i % 2 ? [el("mark", {}, ...linked(part))] : linked(part))));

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
