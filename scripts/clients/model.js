// The scripted model. It keeps no state: it knows only the prompt that it is sent.

/**
 * @typedef {import("./prompt.js").Prompt} Prompt
 * @typedef {{name: string, arguments: string}} Request
 * @typedef {{text: string, calls: Request[]}} Reply
 * @typedef {{tool: string, text: string}} Result
 */

/**
 * @param {Prompt} prompt
 * @returns {Reply}
 */
export function reply(prompt) {
  const reader = prompt.tools.find((tool) => tool.name === "read");
  if (!reader) return { text: "An errand", calls: [] }; // a client asking for a title
  /** @param {string} name */
  const read = (name) => call("read", { [reader.parameters?.required?.[0] ?? "path"]: name });

  const taskAt = prompt.messages.findLastIndex((message) => message.role === "user" && message.text.includes("Start with"));
  const results = resultsOf(prompt.messages.slice(taskAt));
  const latest = results.findLast((result) => result.tool === "read");
  const order = latest ? /ORDER: (.*)/.exec(latest.text)?.[1] : `read ${/Start with (\S+)/.exec(prompt.messages[taskAt].text)?.[1]}`;

  switch (order) {
    case "greet":
      return { text: "Hello, project.", calls: [] };
    case "read the file that an earlier one names": {
      // Hidden rounds, then a call of the client's own in the same stream.
      const name = recalled("sequel", results);
      return name ? { text: "Found it. ", calls: [read(name)] } : { text: "Looking back. ", calls: [lookUp("sequel", results)] };
    }
    case "read closing.txt while looking up the code": {
      // A mixed reply: the client must see only the second call.
      const step = lookUp("passcode", results);
      return { text: "", calls: step.name === "_recall" ? [step, read("closing.txt")] : [step] };
    }
    case "report": {
      const code = recalled("passcode", results);
      if (!code) throw new Error("the text recalled beside the client's call did not come with its result");
      return { text: `The release code is ${code}.`, calls: [] };
    }
  }
  if (!order?.startsWith("read ")) throw new Error(`the newest result gives no order: ${latest?.text.slice(0, 200)}`);
  return { text: "", calls: [read(order.slice("read ".length))] };
}

/**
 * @param {string} name
 * @param {Record<string, string>} values
 * @returns {Request}
 */
function call(name, values) {
  return { name, arguments: JSON.stringify(values) };
}

/**
 * @param {import("./prompt.js").Message[]} messages
 * @returns {Result[]}
 */
function resultsOf(messages) {
  const tools = new Map(messages.flatMap((message) => message.calls.map((made) => [made.id, made.name])));
  return messages.flatMap(({ answers, text }) => (answers ? [{ tool: tools.get(answers) ?? "", text }] : []));
}

/**
 * Trusts only _recall, so that an excerpt cannot make a broken recall pass.
 * @param {string} label
 * @param {Result[]} results
 */
function recalled(label, results) {
  const texts = results.filter((result) => result.tool === "_recall").map((result) => result.text);
  return new RegExp(`${label} = (\\S+)`).exec(texts.join("\n"))?.[1];
}

/**
 * Searches for a label, or recalls the message that the search found.
 * @param {string} label
 * @param {Result[]} results
 */
function lookUp(label, results) {
  const last = results.at(-1);
  if (last?.tool === "read") return call("_recall_meta", { query: label });
  const row = last?.text.split("\n").find((line) => line.includes(`${label} =`)) ?? "";
  const id = /§[0-9a-f]+/.exec(row)?.[0];
  if (!id) throw new Error(`${last?.tool} did not find ${label}: ${last?.text.slice(0, 200)}`);
  const chunk = Number(/chunk (\d+)/.exec(row)?.[1] ?? 1);
  return { name: "_recall", arguments: JSON.stringify({ id, chunk }) };
}
