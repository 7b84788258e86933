// Runs a trial in a process of its own, with a throwaway HOME.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { providersOf } from "./app/transports.js";

const TRIAL_MS = 240_000;

/**
 * @param {import("./stage.js").Plugin} plugin
 * @param {string} trial
 * @param {import("./trials.js").Options} options
 * @returns {Promise<import("./trials.js").Figures | undefined>} nothing if it failed, which it has explained on standard error
 */
export async function isolate(plugin, trial, options) {
  const home = mkdtempSync("/tmp/slop-bench-"); // TMPDIR may be too long for a socket's path
  mkdirSync(providersOf(home), { recursive: true, mode: 0o700 });
  const worker = fork(new URL("worker.js", import.meta.url), [JSON.stringify({ plugin, trial, options })], {
    env: { ...process.env, HOME: home, OPENCLAW_SLOP_PROVIDERS: providersOf(home) },
    execArgv: ["--expose-gc"],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
    timeout: TRIAL_MS,
    killSignal: "SIGKILL",
  });
  /** @type {any} */
  let figures;
  worker.on("message", (message) => (figures = message));
  const [code, signal] = await once(worker, "close");
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  if (!figures) console.error(`${plugin.name} failed (${signal ?? `code ${code}`})`);
  return figures;
}
