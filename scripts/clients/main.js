// Runs each client's errand through its own winnow. Start it with ./run.

import assert from "node:assert/strict";
import { setMaxListeners } from "node:events";
import { mkdir, mkdtemp } from "node:fs/promises";
import { join, resolve } from "node:path";
import { opencode, pi } from "./agents.js";
import { answer, route, task } from "./errand.js";
import { aiSDK, langchain, openai, openaiAgents, openaiResponses } from "./sdks.js";
import { Upstream } from "./upstream.js";
import { startWinnow } from "./winnow.js";

/**
 * @typedef {{baseURL: string, apiKey: string, folder: string, setTask: (task: string) => void}} Setting
 * @typedef {(setting: Setting) => Promise<string>} Client runs the errand and returns what its user saw
 */

/** The budgets leave each client about the same room beside its own system prompt and tools. */
const clients = new Map([
  ["openai", { run: openai, budget: 5500 }],
  ["ai", { run: aiSDK, budget: 5500 }],
  ["langchain", { run: langchain, budget: 5500 }],
  ["openai-responses", { run: openaiResponses, budget: 5500 }],
  ["openai-agents", { run: openaiAgents, budget: 5500 }],
  ["pi", { run: pi, budget: 6500 }],
  ["opencode", { run: opencode, budget: 12_500 }],
]);

const apiKey = "test";

/**
 * @param {string} url
 * @returns {Promise<string>} every history that winnow stored, as JSON
 */
async function storedHistories(url) {
  /** @param {string} path */
  const get = (path) => fetch(`${url}/winnow/conversations${path}`, { headers: { authorization: `Bearer ${apiKey}` } });
  /** @type {{conversations: {id: string}[]}} */
  const { conversations } = await (await get("")).json();
  assert.equal(conversations.length, 1, `winnow saw ${conversations.length} conversations`);
  return (await get(`/${encodeURIComponent(conversations[0].id)}`)).text();
}

/**
 * @param {{run: Client, budget: number}} client
 * @param {string} binary
 * @param {string} folder
 * @returns {Promise<string>} a summary
 */
async function check({ run, budget }, binary, folder) {
  const upstream = new Upstream(budget, folder);
  upstream.task = task;
  let winnow;
  try {
    winnow = await startWinnow(binary, folder, ["--upstream", await upstream.start(), "--budget", String(budget)]);
    const setTask = (/** @type {string} */ current) => void (upstream.task = current);
    const seen = await run({ baseURL: `${winnow.url}/v1`, apiKey, folder, setTask }).finally(() => {
      assert.ok(upstream.faults.length === 0, `the upstream refused ${upstream.faults[0]}`);
    });
    assert.ok(seen.includes(answer), `the client's user saw: ${seen}`);
    const hidden = upstream.called.filter((name) => name !== "read");
    assert.deepEqual(hidden, ["_recall_meta", "_recall", "_recall_meta", "_recall"]);

    // The stored history is the client's own last request.
    const history = await storedHistories(winnow.url);
    assert.ok(!`${seen}${history}`.includes("_recall"), "the client saw a recall");
    for (let part = 1; part < route.length; part++) {
      assert.ok(history.includes(`entry ${part}.30:`), `the client's history lacks ${route[part - 1]}`);
    }
    return `${upstream.requests} upstream requests, the largest ${upstream.largest} of ${budget} tokens, ${hidden.length} hidden calls`;
  } finally {
    await winnow?.stop();
    upstream.stop();
  }
}

setMaxListeners(100); // runTools adds an abort listener for each step

const [binary, results, ...chosen] = process.argv.slice(2);
await mkdir(results, { recursive: true });
for (const name of chosen.length > 0 ? chosen : clients.keys()) {
  try {
    const client = clients.get(name);
    assert.ok(client, `there is no such client; choose from ${[...clients.keys()].join(", ")}`);
    console.log(`ok    ${name}: ${await check(client, binary, await mkdtemp(resolve(join(results, `${name}-`))))}`);
  } catch (error) {
    console.log(`FAIL  ${name}: ${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  }
}
