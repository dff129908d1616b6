// A provider on loopback that checks each request and answers with the scripted model.

import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { checkPrompt, promptTokens } from "./check.js";
import { chatEvents, responsesEvents } from "./events.js";
import { reply } from "./model.js";
import { fromChat, fromResponses } from "./prompt.js";

const formats = new Map([
  ["/v1/chat/completions", { read: fromChat, events: chatEvents }],
  ["/v1/responses", { read: fromResponses, events: responsesEvents }],
]);

export class Upstream {
  /** The person's current task, which every request must hold. */
  task = "";
  /** @type {string[]} what a workspace adds, which every request must hold too */
  additions = [];
  requests = 0;
  largest = 0;
  /** @type {string[]} the tools that the model called, in order */
  called = [];
  /** @type {string[]} */
  faults = [];

  #server = createServer((request, response) => {
    this.#answer(request, response).catch((/** @type {Error} */ error) => {
      this.faults.push(`request ${this.requests}: ${error.message}`);
      response.writeHead(400, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { message: error.message, type: "invalid_request_error" } }));
    });
  });

  /**
   * @param {number} budget
   * @param {string} folder where each request is written
   */
  constructor(budget, folder) {
    this.budget = budget;
    this.folder = folder;
  }

  /** @returns {Promise<string>} the base URL */
  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    const { port } = /** @type {import("node:net").AddressInfo} */ (this.#server.address());
    return `http://127.0.0.1:${port}/v1`;
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /**
   * @param {import("node:http").IncomingMessage} request
   * @param {import("node:http").ServerResponse} response
   */
  async #answer(request, response) {
    const number = ++this.requests;
    const format = formats.get(request.url ?? "");
    if (!format) throw new Error(`there is no route ${request.url}`);
    const body = await json(request);
    await writeFile(join(this.folder, `request-${String(number).padStart(2, "0")}.json`), JSON.stringify(body, null, 1));
    if (!body.stream) throw new Error("the request does not ask for a stream");

    const prompt = format.read(body);
    checkPrompt(prompt, this);
    const answer = reply(prompt);
    for (const { name } of answer.calls) {
      if (!prompt.tools.some((tool) => tool.name === name)) throw new Error(`the model needs ${name}, which is not offered`);
      this.called.push(name);
    }
    const round = { number, model: body.model, promptTokens: promptTokens(prompt) };
    this.largest = Math.max(this.largest, round.promptTokens);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of format.events(answer, round)) response.write(event);
    response.end();
  }
}
