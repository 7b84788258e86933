// Sets a plugin and its apps up for one trial.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { commandOf, idsOf, startApps } from "./app/control.js";
import { Host } from "./host.js";
import { sidecarsBeside, timeOf, untilShown } from "./meter.js";

/**
 * @typedef {object} Plugin
 * @property {string} name
 * @property {string} entry
 * @property {boolean} [peer] it has no settings, so it starts no apps and its bridge is on the default port
 */

const DEFAULT_BRIDGE_PORT = 9339;
/** Lets the work of starting end before anything is timed. */
const SETTLE_MS = 200;

/**
 * Throws if the port is taken: a plugin would join that bridge, which is someone else's.
 * @param {number} wanted 0 for any
 */
async function freePort(wanted) {
  const server = createServer().listen(wanted, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

/** @param {number} port */
async function stateOfPort(port) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect").then(() => "open", () => "closed").finally(() => socket.destroy());
}

/**
 * Resolves once the plugin lists every app.
 * @param {Plugin} plugin
 * @param {import("./app/control.js").Spec} spec
 */
export async function stage(plugin, spec) {
  const host = new Host();
  const ids = idsOf(spec);
  const bridgePort = await freePort(plugin.peer ? DEFAULT_BRIDGE_PORT : 0);
  const apps = spec.transport === "stdio" ? { [ids[0]]: { command: commandOf(spec) } } : {};
  let appPid = spec.transport === "stdio" || spec.transport === "relay" ? undefined : await startApps(spec);
  const readyMs = await timeOf(async () => {
    await host.load(plugin.entry, { bridge: { port: bridgePort }, apps });
    if (spec.transport === "relay") {
      await untilShown("open", () => stateOfPort(bridgePort));
      appPid = await startApps({ ...spec, bridgePort });
    }
    await untilShown(ids[ids.length - 1], () => host.call("list_apps"));
  });
  await sleep(SETTLE_MS);
  return { host, ids, app: ids[0], readyMs, sidecars: sidecarsBeside(appPid) };
}

/** @typedef {Awaited<ReturnType<typeof stage>>} Stage */
