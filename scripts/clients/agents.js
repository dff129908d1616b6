// The coding agents, set up as docs/clients.md says. Each is given one task and
// then another, so that the current task is not in the history's opening. Each is
// told of a window so small that it would compact unless that is switched off.

import { execFile } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { files, greetingTask, task } from "./errand.js";

/** @typedef {import("./main.js").Client} Client */

/**
 * @param {string} path
 * @param {string} text
 */
async function write(path, text) {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, text);
}

/**
 * Runs an agent in a project and a home folder of its own.
 * @param {import("./main.js").Setting} setting
 * @param {[string, ...string[]]} command
 * @param {Record<string, string>} variables
 */
async function runBothTasks({ apiKey, folder, setTask }, [name, ...flags], variables) {
  const cwd = join(folder, "project");
  for (const [file, text] of files) await write(join(cwd, file), text);
  const binary = fileURLToPath(new URL(`node_modules/.bin/${name}`, import.meta.url));
  const env = { PATH: process.env.PATH, HOME: join(folder, "home"), OPENAI_API_KEY: apiKey, ...variables };
  /**
   * @param {string} prompt
   * @param {string[]} more
   */
  const run = async (prompt, ...more) => {
    setTask(prompt);
    const running = promisify(execFile)(binary, [...flags, ...more, prompt], { cwd, env, timeout: 300_000 });
    running.child.stdin?.end(); // both wait for piped input
    return (await running).stdout;
  };
  await run(greetingTask);
  return run(task, "--continue");
}

/** @type {Client} */
export async function pi(setting) {
  const { baseURL: baseUrl, folder } = setting;
  const models = [{ id: "scripted", contextWindow: 20_000 }];
  const settings = join(folder, "home", ".pi", "agent");
  await write(join(settings, "models.json"), JSON.stringify({ providers: { winnow: { baseUrl, api: "openai-completions", apiKey: "OPENAI_API_KEY", models } } }));
  await write(join(settings, "settings.json"), JSON.stringify({ compaction: { enabled: false } }));
  return runBothTasks(setting, ["pi", "--model", "winnow/scripted", "--print"], { PI_OFFLINE: "1", PI_CACHE_RETENTION: "long" });
}

/** @type {Client} */
export async function opencode(setting) {
  const { baseURL, folder } = setting;
  const models = { scripted: { limit: { context: 14_000, output: 4000 } } };
  const config = {
    provider: { winnow: { npm: "@ai-sdk/openai-compatible", options: { baseURL, apiKey: "{env:OPENAI_API_KEY}" }, models } },
    enabled_providers: ["winnow"],
    compaction: { auto: false },
  };
  await write(join(folder, "project", "opencode.json"), JSON.stringify(config));
  const offline = ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"].map((name) => [`OPENCODE_DISABLE_${name}`, "1"]);
  return runBothTasks(setting, ["opencode", "run", "--model", "winnow/scripted"], { ...Object.fromEntries(offline), npm_config_offline: "true" });
}
