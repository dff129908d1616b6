// A piece of a request, in any of the formats, as text that a person can read.

import { el } from "../ui.js";

// The members that hold words. The others are ids, types and options.
const worded = [
  "content", "text", "thinking", "output", "tool_calls", "function", "arguments", "input",
  "parts", "functionCall", "function_call", "args", "functionResponse", "function_response", "response", "result", "error", "winnow",
];
const encoded = /^(data:[^,]*,)?[\w+/=-]{500,}$/;
// The lines with which winnow's stubs, record, rules, facts and holes begin or end.
const noteLine = /^((?:\[(?:winnow|end of winnow|§|erased)|<winnow-).*)$/m;

/** @type {(name: string, value: unknown) => unknown} */
const withoutMedia = (_, value) => (typeof value === "string" && encoded.test(value) ? `(${value.length} characters of base64)` : value);

/**
 * Returns an element for each text, without JSON's escapes, and for each object's other members.
 * @param {unknown} value
 * @returns {HTMLElement[]}
 */
export function wording(value) {
  if (value === null || value === "") return [];
  if (Array.isArray(value)) return value.flatMap(wording);
  if (typeof value !== "object") {
    return [el("span", { class: "words" }, ...String(value).split(noteLine).map((part, i) => (i % 2 ? el("mark", {}, part) : part)))];
  }
  const members = Object.entries(value).filter(([name, part]) => name !== "role" && !(name === "type" && String(part).endsWith("text")));
  const details = members.filter(([name]) => !worded.includes(name)).map(([name, part]) => `${name}: ${JSON.stringify(part, withoutMedia)}`);
  // A call's input is the model's own JSON, in which any member may matter.
  const words = members.filter(([name]) => worded.includes(name))
    .flatMap(([name, part]) => wording(["input", "args"].includes(name) && typeof part !== "string" ? JSON.stringify(part) : part));
  return details.length ? [el("span", { class: "muted" }, details.join(", ")), ...words] : words;
}
