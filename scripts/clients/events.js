// Turns a reply into the server-sent events of either wire format.

/**
 * @typedef {import("./model.js").Reply} Reply
 * @typedef {{number: number, model: string, promptTokens: number}} Round
 */

const replyTokens = 12;

/** @param {string} text */
const fragments = (text) => text.match(/.{1,5}/gsu) ?? [];

/**
 * @param {Reply} reply
 * @param {Round} round
 * @returns {string[]}
 */
export function chatEvents({ text, calls }, { number, model, promptTokens }) {
  const envelope = { id: `chatcmpl-${number}`, object: "chat.completion.chunk", created: 1, model };
  /**
   * @param {object} delta
   * @param {string | null} [finish]
   */
  const chunk = (delta, finish = null) => ({ ...envelope, choices: [{ index: 0, delta, finish_reason: finish }] });
  const usage = { prompt_tokens: promptTokens, completion_tokens: replyTokens, total_tokens: promptTokens + replyTokens };
  const chunks = [
    chunk({ role: "assistant", content: "" }),
    ...fragments(text).map((content) => chunk({ content })),
    ...calls.flatMap((call, index) => [
      chunk({ tool_calls: [{ index, id: `call_${number}_${index}`, type: "function", function: { name: call.name, arguments: "" } }] }),
      ...fragments(call.arguments).map((part) => chunk({ tool_calls: [{ index, function: { arguments: part } }] })),
    ]),
    chunk({}, calls.length > 0 ? "tool_calls" : "stop"),
    { ...envelope, choices: [], usage },
  ];
  return [...chunks.map((each) => `data: ${JSON.stringify(each)}\n\n`), "data: [DONE]\n\n"];
}

/**
 * @param {Reply} reply
 * @param {Round} round
 * @returns {string[]}
 */
export function responsesEvents({ text, calls }, { number, model, promptTokens }) {
  /** @type {string[]} */
  const events = [];
  /** @type {object[]} */
  const output = [];
  /**
   * @param {string} name
   * @param {object} fields
   */
  const emit = (name, fields) => {
    const type = `response.${name}`;
    events.push(`event: ${type}\ndata: ${JSON.stringify({ type, sequence_number: events.length, ...fields })}\n\n`);
  };
  /**
   * @param {{id: string}} item
   * @param {object} unfilled the fields as they are when the item starts
   * @param {(place: object) => void} emitContent
   */
  const emitItem = (item, unfilled, emitContent) => {
    const place = { output_index: output.length };
    emit("output_item.added", { ...place, item: { ...item, ...unfilled, status: "in_progress" } });
    emitContent({ ...place, item_id: item.id });
    output.push({ ...item, status: "completed" });
    emit("output_item.done", { ...place, item: output.at(-1) });
  };

  const response = { id: `resp_${number}`, object: "response", created_at: 1, model, output };
  emit("created", { response: { ...response, status: "in_progress" } });
  if (text) {
    const part = { type: "output_text", text, annotations: [] };
    const message = { id: `msg_${number}`, type: "message", role: "assistant", content: [part] };
    emitItem(message, { content: [] }, (item) => {
      const place = { ...item, content_index: 0 };
      emit("content_part.added", { ...place, part: { ...part, text: "" } });
      for (const delta of fragments(text)) emit("output_text.delta", { ...place, delta });
      emit("output_text.done", { ...place, text });
      emit("content_part.done", { ...place, part });
    });
  }
  calls.forEach((call, index) => {
    const item = { id: `fc_${number}_${index}`, type: "function_call", call_id: `call_${number}_${index}`, ...call };
    emitItem(item, { arguments: "" }, (place) => {
      for (const delta of fragments(call.arguments)) emit("function_call_arguments.delta", { ...place, delta });
      emit("function_call_arguments.done", { ...place, ...call });
    });
  });
  const usage = { input_tokens: promptTokens, output_tokens: replyTokens, total_tokens: promptTokens + replyTokens };
  emit("completed", { response: { ...response, status: "completed", usage } });
  return events;
}
