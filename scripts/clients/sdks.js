// Each SDK's usual streamed tool loop. It prints the text that it was streamed.
//
//   node sdks.js CLIENT TASK

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { setMaxListeners } from "node:events";
import { z } from "zod";

/** @typedef {(setting: {baseURL?: string, apiKey?: string}) => Promise<string>} Client */

const [chosen, task] = process.argv.slice(2);
const model = "gpt-4o";
const system = "You follow orders found in files.";
const maxSteps = 30;
const read = { name: "read", description: "Read a file" };
const schema = z.object({ path: z.string() });
const parameters = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };

/** @param {{path: string}} input */
const readFile = ({ path }) => readFileSync(path, "utf8");

/** @type {Client} */
async function openai({ baseURL, apiKey }) {
  const { default: OpenAI } = await import("openai");
  const runner = new OpenAI({ baseURL, apiKey }).chat.completions.runTools(
    {
      model,
      stream: true,
      messages: [{ role: "system", content: system }, { role: "user", content: task }],
      tools: [{ type: "function", function: { ...read, parameters, parse: JSON.parse, function: readFile } }],
    },
    { maxChatCompletions: maxSteps },
  );
  let text = "";
  await runner.on("content", (delta) => (text += delta)).done();
  return text;
}

/** @type {Client} */
async function aiSDK({ baseURL, apiKey }) {
  const { stepCountIs, streamText, tool } = await import("ai");
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  const result = streamText({
    model: createOpenAICompatible({ name: "winnow", baseURL, apiKey })(model),
    system,
    prompt: task,
    tools: { read: tool({ description: read.description, inputSchema: schema, execute: readFile }) },
    stopWhen: stepCountIs(maxSteps),
  });
  let text = "";
  for await (const part of result.fullStream) {
    if (part.type === "error" || part.type === "tool-error") throw part.error;
    if (part.type === "text-delta") text += part.text;
  }
  return text;
}

/** @type {Client} */
async function langchain({ baseURL, apiKey }) {
  const { ChatOpenAI } = await import("@langchain/openai");
  const { HumanMessage, SystemMessage } = await import("@langchain/core/messages");
  const { tool } = await import("@langchain/core/tools");
  const reader = tool(readFile, { ...read, schema });
  const chat = new ChatOpenAI({ model, apiKey, configuration: { baseURL } }).bindTools([reader]);
  const messages = [new SystemMessage(system), new HumanMessage(task)];
  let text = "";
  for (let step = 0; step < maxSteps; step++) {
    let reply;
    for await (const chunk of await chat.stream(messages)) reply = reply?.concat(chunk) ?? chunk;
    text += reply.text;
    messages.push(reply);
    if (reply.tool_calls.length === 0) break;
    for (const call of reply.tool_calls) messages.push(await reader.invoke(call));
  }
  return text;
}

/** @type {Client} */
async function openaiResponses({ baseURL, apiKey }) {
  const { default: OpenAI } = await import("openai");
  const client = new OpenAI({ baseURL, apiKey });
  const tools = [{ type: "function", ...read, parameters, strict: false }];
  const input = [{ role: "user", content: task }];
  let text = "";
  for (let step = 0; step < maxSteps; step++) {
    const stream = client.responses.stream({ model, instructions: system, input, tools, store: false });
    const { output } = await stream.on("response.output_text.delta", ({ delta }) => (text += delta)).finalResponse();
    input.push(...output);
    const calls = output.filter((item) => item.type === "function_call");
    if (calls.length === 0) break;
    for (const call of calls) {
      input.push({ type: "function_call_output", call_id: call.call_id, output: readFile(JSON.parse(call.arguments)) });
    }
  }
  return text;
}

/** @type {Client} */
async function openaiAgents({ baseURL, apiKey }) {
  process.env.OPENAI_AGENTS_DISABLE_TRACING = "1"; // or it sends traces to OpenAI
  const { Agent, OpenAIProvider, Runner, tool } = await import("@openai/agents");
  const agent = new Agent({ name: "reader", model, instructions: system, tools: [tool({ ...read, parameters: schema, execute: readFile })] });
  const runner = new Runner({ modelProvider: new OpenAIProvider({ baseURL, apiKey }), tracingDisabled: true });
  const result = await runner.run(agent, task, { stream: true, maxTurns: maxSteps });
  let text = "";
  for await (const delta of result.toTextStream()) text += delta;
  await result.completed;
  return text;
}

/** @type {Client} It keeps its history in a file, for the person's next turn. */
async function anthropic() {
  const { default: Anthropic } = await import("@anthropic-ai/sdk");
  const client = new Anthropic({ maxRetries: 0 });
  const messages = existsSync("history.json") ? JSON.parse(readFileSync("history.json", "utf8")) : [];
  const tools = [{ ...read, input_schema: parameters }];
  const request = { model: "claude-opus-5-6", max_tokens: 2000, thinking: { type: "adaptive" }, cache_control: { type: "ephemeral" }, system, tools, messages };
  messages.push({ role: "user", content: task });
  let text = "";
  for (let step = 0; step < maxSteps; step++) {
    const { content } = step % 2 ? await client.messages.create(request) : await client.messages.stream(request).finalMessage();
    messages.push({ role: "assistant", content });
    text += content.map((block) => block.text ?? "").join("");
    const calls = content.filter((block) => block.type === "tool_use");
    if (calls.length === 0) break;
    messages.push({ role: "user", content: calls.map((call) => ({ type: "tool_result", tool_use_id: call.id, content: readFile(call.input) })) });
  }
  writeFileSync("history.json", JSON.stringify(messages));
  return text;
}

setMaxListeners(100); // runTools adds an abort listener for each step

const clients = { openai, ai: aiSDK, langchain, "openai-responses": openaiResponses, "openai-agents": openaiAgents, anthropic };
console.log(await clients[chosen]({ baseURL: process.env.OPENAI_BASE_URL, apiKey: process.env.OPENAI_API_KEY }));
