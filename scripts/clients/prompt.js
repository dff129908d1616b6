// Reads a request of either wire format into one shape.

/**
 * @typedef {{id: string, name: string, arguments: string}} Call
 * @typedef {{role: string, text: string, calls: Call[], answers?: string}} Message
 * @typedef {{name: string, parameters?: {required?: string[]}}} Tool
 * @typedef {{messages: Message[], tools: Tool[]}} Prompt
 * @typedef {string | {text?: string}[] | null | undefined} Content
 *
 * @typedef {object} ChatMessage
 * @property {string} role
 * @property {Content} content
 * @property {{id: string, function: {name: string, arguments: string}}[]} [tool_calls]
 * @property {string} [tool_call_id]
 *
 * @typedef {{id?: string, type?: string, role: string, content: Content, output: Content, call_id: string, name: string, arguments: string}} Item
 */

/** @param {Content} content */
function textOf(content) {
  return typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n");
}

/**
 * @param {{messages: ChatMessage[], tools?: {function: Tool}[]}} body
 * @returns {Prompt}
 */
export function fromChat(body) {
  return {
    tools: (body.tools ?? []).map((tool) => tool.function),
    messages: body.messages.map((message) => ({
      role: message.role,
      text: textOf(message.content),
      calls: (message.tool_calls ?? []).map((call) => ({ id: call.id, ...call.function })),
      answers: message.tool_call_id,
    })),
  };
}

/**
 * @param {{instructions?: string, input: string | Item[], tools?: Tool[]}} body
 * @returns {Prompt}
 */
export function fromResponses(body) {
  /** @type {Message[]} */
  const messages = body.instructions ? [{ role: "system", text: body.instructions, calls: [] }] : [];
  if (typeof body.input === "string") {
    return { tools: body.tools ?? [], messages: [...messages, { role: "user", text: body.input, calls: [] }] };
  }
  const ids = body.input.flatMap((item) => item.id ?? []);
  const repeated = ids.find((id, i) => ids.indexOf(id) < i);
  if (repeated) throw new Error(`two items have the id ${repeated}`);
  for (const item of body.input) {
    const last = messages.at(-1);
    if (item.type === "function_call_output") {
      messages.push({ role: "tool", text: textOf(item.output), calls: [], answers: item.call_id });
    } else if (item.type === "function_call") {
      if (last?.role !== "assistant") messages.push({ role: "assistant", text: "", calls: [] });
      messages.at(-1)?.calls.push({ id: item.call_id, name: item.name, arguments: item.arguments });
    } else if (item.role === "assistant" && last?.role === "assistant") {
      last.text += textOf(item.content); // one reply may have several items
    } else {
      messages.push({ role: item.role, text: textOf(item.content), calls: [] });
    }
  }
  return { tools: body.tools ?? [], messages };
}
