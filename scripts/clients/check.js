// What the upstream demands of every prompt.

import { getEncoding } from "js-tiktoken";

/** @typedef {import("./prompt.js").Prompt} Prompt */

const encoding = getEncoding("o200k_base");

/** @type {Map<string, number>} */
const counts = new Map();

/** @param {string} text */
function count(text) {
  const tokens = counts.get(text) ?? encoding.encode(text, [], []).length;
  counts.set(text, tokens);
  return tokens;
}

/**
 * Counts a prompt with a tokenizer that is not winnow's.
 * @param {Prompt} prompt
 */
export function promptTokens({ messages, tools }) {
  const calls = messages.flatMap((message) => message.calls);
  const texts = [JSON.stringify(tools), ...messages.map((message) => message.text), ...calls.flatMap((call) => [call.name, call.arguments])];
  return texts.reduce((sum, text) => sum + count(text), 4 * messages.length);
}

/**
 * Throws unless the prompt is valid, in budget, and holds the person's task once.
 * @param {Prompt} prompt
 * @param {{task: string, additions: string[], budget: number}} expected
 */
export function checkPrompt(prompt, { task, additions, budget }) {
  /** @type {Set<string>} */
  let open = new Set();
  let previous = "system";
  prompt.messages.forEach(({ role, calls, answers }, i) => {
    if (role === "developer") role = "system";
    if (role === "tool") {
      if (!open.delete(answers ?? "")) throw new Error(`message ${i} answers no open call`);
    } else if (open.size > 0) {
      throw new Error(`message ${i} follows a call that has no result`);
    } else if (role === "system" && previous !== "system") {
      throw new Error(`message ${i} is a system message in mid-history`);
    } else if (role === "assistant" && previous !== "user" && previous !== "tool") {
      throw new Error(`message ${i}, the assistant's, follows the ${previous}'s`);
    } else {
      open = new Set(calls.map((call) => call.id));
    }
    previous = role;
  });
  if (open.size > 0) throw new Error("the last calls have no result");

  const copies = prompt.messages.filter(({ role, text }) => role === "user" && text.includes(task)).length;
  if (copies !== 1) throw new Error(`the person's current task is in ${copies} user messages`);
  const missing = additions.find((added) => !prompt.messages.some(({ text }) => text.includes(added)));
  if (missing) throw new Error(`the prompt lacks ${missing}`);
  const tokens = promptTokens(prompt);
  if (tokens > budget) throw new Error(`${tokens} tokens are over the budget of ${budget}`);
}
