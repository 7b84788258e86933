// Starts the apps' process, and gives it orders.
import { fork } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { times } from "./shapes.js";

/**
 * @typedef {object} Spec
 * @property {string} shape
 * @property {number} size
 * @property {number} [apps] how many alike; one by default
 * @property {string} [transport] unix by default
 * @property {boolean} [legacy] speaks the older generation: no seq, and a result before its patch
 * @property {number} [bridgePort]
 */

const MAIN = fileURLToPath(new URL("main.js", import.meta.url));

export const controlPath = () => join(homedir(), "control.sock");

/** The ids are of one length, because the peer matches by substring. */
export const idsOf = (/** @type {Spec} */ { apps = 1 }) => times(apps, (i) => `app${100 + i}`);

/** The command with which a plugin starts the app itself. */
export const commandOf = (/** @type {Spec} */ spec) => [process.execPath, MAIN, JSON.stringify(spec)];

/**
 * @param {Spec} spec
 * @returns {Promise<number | undefined>} the process's id, once it serves
 */
export async function startApps(spec) {
  const child = fork(MAIN, [JSON.stringify(spec)], { execArgv: [] });
  child.on("exit", (code) => {
    throw new Error(`the app exited with code ${code}`);
  });
  await once(child, "message");
  return child.pid;
}

/** @returns {(order: string, ...args: unknown[]) => Promise<any>} gives one order at a time; main.js lists them */
export function remoteControl() {
  const socket = connect(controlPath());
  const replies = createInterface({ input: socket });
  return async (...order) => {
    socket.write(`${JSON.stringify(order)}\n`);
    return JSON.parse((await once(replies, "line"))[0]);
  };
}
