// Sends recorded agent runs, turn by turn, through winnow to a model server of
// your own, and counts what the server refuses. It needs no packages.
//
//   node scripts/clients/server.js --winnow BINARY --upstream URL [--budget N] [--runs N] [--turns N] RUNS.jsonl.gz...
//
// A run is a line {"messages": [...], "tools": [...]}. Every other request streams.

import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { gunzipSync } from "node:zlib";
import { startWinnow } from "./winnow.js";

/** @typedef {{messages: {role: string}[], tools?: object[] | null}} Run */

const { values: options, positionals: paths } = parseArgs({
  allowPositionals: true,
  options: {
    winnow: { type: "string", default: "winnow" },
    upstream: { type: "string", default: "" },
    model: { type: "string", default: "local" },
    budget: { type: "string", default: "4000" },
    policies: { type: "string", default: "recent,mask,lre,excerpt" },
    runs: { type: "string", default: "2" }, // of each file, the longest
    turns: { type: "string", default: "4" }, // of each run, spread evenly
    "token-ratio": { type: "string", default: "0" },
  },
});

/**
 * @param {string} path
 * @returns {Promise<Run[]>} the file's turns to send
 */
async function turnsOf(path) {
  const file = await readFile(path);
  /** @type {Run[]} */
  const runs = String(path.endsWith(".gz") ? gunzipSync(file) : file).trim().split("\n").map((line) => JSON.parse(line));
  runs.sort((a, b) => b.messages.length - a.messages.length);
  return runs.slice(0, Number(options.runs)).flatMap(({ messages, tools }) => {
    const ends = messages.flatMap(({ role }, i) => (role === "assistant" ? [i] : []));
    const count = Math.min(Number(options.turns), ends.length);
    const chosen = Array.from({ length: count }, (_, i) => ends[Math.ceil(((i + 1) * ends.length) / count) - 1]);
    return chosen.map((end) => ({ messages: messages.slice(0, end), tools: tools ?? undefined }));
  });
}

/**
 * @param {string} baseURL
 * @param {Run} turn
 * @param {boolean} stream
 */
async function send(baseURL, turn, stream) {
  const response = await fetch(`${baseURL}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ model: options.model, max_tokens: 2, stream, ...turn }),
  });
  const text = await response.text();
  const accepted = response.ok && (!stream || (text.includes("data: [DONE]") && !text.includes('data: {"error"')));
  const trimmed = Number(response.headers.get("x-winnow-tokens-sent")) < Number(response.headers.get("x-winnow-tokens-in"));
  return { accepted, trimmed, text, tooLong: !accepted && /context/i.test(text) };
}

/**
 * @param {string} policy
 * @param {Run[]} turns
 */
async function check(policy, turns) {
  const folder = await mkdtemp(join(tmpdir(), "winnow-"));
  const flags = ["--upstream", options.upstream, "--budget", options.budget, "--policy", policy, "--token-ratio", options["token-ratio"]];
  const row = { policy, sent: turns.length, accepted: 0, "of them trimmed": 0, "too long": 0, "invalid as recorded": 0, broken: 0 };
  let winnow;
  try {
    winnow = await startWinnow(options.winnow, folder, flags);
    for (const [i, turn] of turns.entries()) {
      const reply = await send(`${winnow.url}/v1`, turn, i % 2 === 1);
      if (reply.accepted) {
        row.accepted++;
        row["of them trimmed"] += Number(reply.trimmed);
        continue;
      }
      const direct = reply.tooLong ? reply : await send(options.upstream, turn, false);
      const verdict = reply.tooLong ? "too long" : direct.accepted || direct.tooLong ? "broken" : "invalid as recorded";
      row[verdict]++;
      console.error(`${policy}, turn ${i} (${turn.messages.length} messages), ${verdict}: ${reply.text.trim().slice(-200)}`);
    }
  } finally {
    await winnow?.stop();
    await rm(folder, { recursive: true });
  }
  return row;
}

if (!options.upstream || paths.length === 0) {
  console.error("usage: node scripts/clients/server.js --winnow BINARY --upstream URL RUNS.jsonl.gz...");
  process.exit(2);
}
const turns = (await Promise.all(paths.map(turnsOf))).flat();
const rows = [];
for (const policy of options.policies.split(",")) rows.push(await check(policy, turns));
console.table(rows);
process.exitCode = rows.some((row) => row.broken > 0 || row["of them trimmed"] === 0) ? 1 : 0;
