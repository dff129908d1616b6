// Runs each client's errand through its own winnow. Start it with ./run.

import assert from "node:assert/strict";
import { setMaxListeners } from "node:events";
import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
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

const rule = "Quote every code exactly.";

/**
 * Gives a workspace a rule and a fact, and turns its facts on.
 * @param {string} url
 * @returns {Promise<string>} the workspace's base URL
 */
async function makeWorkspace(url) {
  const edits = [
    { method: "PUT", path: "", body: { facts: true } },
    { method: "POST", path: "/rules", body: { key: "codes", category: "output", text: rule, status: "confirmed" } },
    { method: "POST", path: "/facts", body: { facts: [{ text: "Each errand starts with a file that says what to do." }] } },
  ];
  for (const { method, path, body } of edits) {
    const headers = { authorization: `Bearer ${apiKey}` };
    const reply = await fetch(`${url}/winnow/workspaces/team${path}`, { method, headers, body: JSON.stringify(body) });
    assert.ok(reply.ok, await reply.text());
  }
  return `${url}/w/team/v1`;
}

/**
 * @param {{run: Client, budget: number}} client
 * @param {boolean} everything adds a named client, an experiment and a workspace
 * @param {string} binary
 * @param {string} folder
 * @returns {Promise<string>} a summary
 */
async function check({ run, budget }, everything, binary, folder) {
  const upstream = new Upstream(budget, folder);
  upstream.task = task;
  let winnow;
  try {
    const config = join(folder, "winnow.yaml");
    const extras = { upstream_key: "held", clients: [{ name: "ada", keys: [apiKey] }], experiment: { arms: [{ name: "only" }] } };
    await writeFile(config, JSON.stringify({ upstream: await upstream.start(), budget, ...(everything && extras) }));
    winnow = await startWinnow(binary, folder, ["--config", config]);
    const baseURL = everything ? await makeWorkspace(winnow.url) : `${winnow.url}/v1`;
    upstream.additions = everything ? [rule, "<winnow-facts>"] : [];
    const setTask = (/** @type {string} */ current) => void (upstream.task = current);
    const seen = await run({ baseURL, apiKey, folder, setTask }).finally(() => {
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
  for (const everything of [false, true]) {
    const title = everything ? `${name}, with everything on` : name;
    try {
      const client = clients.get(name);
      assert.ok(client, `there is no such client; choose from ${[...clients.keys()].join(", ")}`);
      console.log(`ok    ${title}: ${await check(client, everything, binary, await mkdtemp(resolve(join(results, `${name}-`))))}`);
    } catch (error) {
      console.log(`FAIL  ${title}: ${error instanceof Error ? error.message : error}`);
      process.exitCode = 1;
    }
  }
}
