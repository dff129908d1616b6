// Starts and stops winnow serve.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

async function freeAddress() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}

/**
 * @param {string} binary
 * @param {string} folder for the store and winnow.log
 * @param {string[]} flags
 * @returns {Promise<{url: string, stop: () => Promise<void>}>}
 */
export async function startWinnow(binary, folder, flags) {
  const address = await freeAddress();
  const logPath = join(folder, "winnow.log");
  const log = openSync(logPath, "w");
  const own = ["--listen", address, "--admin-listen", "127.0.0.1:0", "--store", join(folder, "winnow.db")];
  // The user's own WINNOW_* settings stay out.
  const child = spawn(binary, ["serve", ...own, ...flags], { stdio: ["ignore", log, log], env: { PATH: process.env.PATH } });
  closeSync(log);
  const exited = once(child, "exit");
  const url = `http://${address}`;
  while (!(await fetch(`${url}/winnow/conversations`).catch(() => null))) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`winnow did not start: ${readFileSync(logPath, "utf8")}`);
    await sleep(50);
  }
  return {
    url,
    async stop() {
      child.kill("SIGTERM");
      await exited;
    },
  };
}
