// The four ways to offer an app to a plugin.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { requireCached } from "../packages.js";
import { CAPABILITIES } from "./app.js";

/** @typedef {import("./app.js").App} App */

/** @param {string} home */
export const providersOf = (home) => join(home, ".slop", "providers");

/**
 * @param {string} id
 * @param {object} transport
 */
export function announce(id, transport) {
  const descriptor = { id, name: id, slop_version: "0.1", transport, pid: process.pid, capabilities: CAPABILITIES };
  writeFileSync(join(providersOf(homedir()), `${id}.json`), JSON.stringify(descriptor), { mode: 0o600 });
}

/**
 * @param {App} app
 * @param {import("node:stream").Readable} input
 * @param {import("node:stream").Writable} output
 */
function serveLines(app, input, output) {
  const send = (/** @type {string[]} */ messages) => void output.write(`${messages.join("\n")}\n`);
  // Turning a burst into bytes takes the app a fifth of the time that a fast consumer needs for it.
  send.ahead = (/** @type {string[]} */ messages) => {
    const bytes = Buffer.from(`${messages.join("\n")}\n`);
    return () => void output.write(bytes);
  };
  const forget = () => app.forget(send);
  output.on("error", forget);
  createInterface({ input }).on("line", (line) => app.receive(JSON.parse(line), send)).on("close", forget).on("error", forget);
  app.greet(send);
}

/**
 * Serves an app on a Unix socket, and returns the transport for its descriptor.
 * @param {string} id
 * @param {App} app
 */
export async function listenUnix(id, app) {
  const path = join(homedir(), `${id}.sock`);
  await once(createServer((socket) => serveLines(app, socket, socket)).listen(path), "listening");
  return { type: "unix", path };
}

/** @type {Record<string, (id: string, app: App, bridgePort?: number) => Promise<void>>} */
export const TRANSPORTS = {
  unix: async (id, app) => announce(id, await listenUnix(id, app)),

  async stdio(_, app) {
    serveLines(app, process.stdin, process.stdout);
    process.stdin.on("end", () => process.exit());
  },

  async ws(id, app) {
    const server = new (requireCached("ws").WebSocketServer)({ host: "127.0.0.1", port: 0 });
    server.on("connection", (/** @type {any} */ socket) => {
      const send = (/** @type {string[]} */ messages) => messages.forEach((message) => socket.send(message));
      socket.on("message", (/** @type {Buffer} */ data) => app.receive(JSON.parse(data.toString()), send)).on("close", () => app.forget(send));
      app.greet(send);
    });
    await once(server, "listening");
    announce(id, { type: "ws", url: `ws://127.0.0.1:${server.address().port}/slop` });
  },

  // Plays the browser extension, with the app as a page behind it.
  async relay(id, app, bridgePort) {
    const socket = new (requireCached("ws").WebSocket)(`ws://127.0.0.1:${bridgePort}/slop-bridge`);
    const providerKey = "tab-1-postmessage-0";
    const send = (/** @type {string[]} */ messages) =>
      messages.forEach((message) => socket.send(`{"type":"slop-relay","providerKey":"${providerKey}","message":${message}}`));
    socket.on("message", (/** @type {Buffer} */ data) => {
      const frame = JSON.parse(data.toString());
      if (frame.type === "slop-relay") app.receive(frame.message, send);
      if (frame.type === "relay-close") app.forget(send);
    });
    await once(socket, "open");
    socket.send(JSON.stringify({ type: "provider-available", tabId: 1, providerKey, provider: { id: providerKey, name: id, transport: "postmessage" } }));
  },
};
