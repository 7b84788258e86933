// The trials. Each gets a fresh process and a staged plugin, and returns figures by name.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { findBinary } from "../entry/binary.js";
import { App } from "./app/app.js";
import { remoteControl } from "./app/control.js";
import { FIRST_MARKER, times } from "./app/shapes.js";
import { announce, listenUnix } from "./app/transports.js";
import { callsOn, mustShow } from "./calls.js";
import { floorOf, startOf } from "./floor.js";
import { cpuOf, median, memoryOf, sample, stallOf, timeOf, untilShown } from "./meter.js";
import { requireCached } from "./packages.js";

/**
 * @typedef {Record<string, number>} Figures
 * @typedef {import("./stage.js").Stage} Stage
 * @typedef {import("./app/control.js").Spec & {chats?: number, calls?: string[], tokens?: boolean}} Options
 */

/** A burst grows until it takes this long, so that a fast plugin's rate is not the rate of a round trip. */
const BURST_MS = 200;
const BURST_SIZES = [500, 2000, 8000, 32_000, 128_000];
/** Two of the peer's scans. */
const IDLE_MS = 30_000;
const LAST_MARKER = "leaving";

/** @param {Stage} stage */
const connect = async ({ host, app }, id = app, chat = "main") => mustShow(await host.call("connect_app", { app: id }, chat), FIRST_MARKER);

/**
 * Connects every app in every chat, times the chosen calls in the first of each, and disconnects.
 * @param {Stage} stage
 * @param {Options} options
 */
async function tools(stage, { chats = 1, calls: chosen = [], tokens }) {
  const { host, ids, app, sidecars } = stage;
  const memory = () => memoryOf([process.pid, ...sidecars]);
  const before = memory();
  /** @type {Figures} */
  const figures = {};
  figures.stall = await stallOf(async () => {
    for (const chat of times(chats, (i) => (i ? `chat${i}` : "main"))) {
      for (const id of ids) figures.connect = (figures.connect ?? 0) + (await timeOf(() => connect(stage, id, chat)));
      mustShow(await host.prompt(chat), FIRST_MARKER);
    }
  });
  await sleep(300);
  figures.memory = memory() - before;

  const { calls, audit } = await callsOn(stage);
  for (const name of chosen) figures[name] = await sample(calls[name].work, calls[name].before);
  await audit();
  await remoteControl()("patch", LAST_MARKER);
  await untilShown(LAST_MARKER, () => host.prompt());
  if (tokens) figures.tokens = requireCached("gpt-tokenizer/encoding/o200k_base").countTokens(await host.prompt());
  figures.disconnect = await timeOf(() => host.call("disconnect_app", { app }));
  assert.ok(!(await host.prompt()).includes(LAST_MARKER), "the app is still in the prompt");
  return figures;
}

/**
 * Patches a second. The burst's last patch sets the marker, and the reply to a ping queues behind it.
 * @param {Stage} stage
 */
async function patches(stage) {
  const { host, app } = stage;
  await connect(stage);
  const order = remoteControl();
  /** @type {Figures} */
  const figures = {};
  for (const kind of ["edit", "churn"]) {
    for (const count of BURST_SIZES) {
      const marker = `${kind}${count}x`;
      await order("prepare", kind, count, marker);
      const ms = await timeOf(async () => {
        await order("fire");
        await host.call("app_action", { app, path: "/", action: "ping" });
      });
      mustShow(await host.prompt(), marker);
      figures[kind] = (1000 * count) / ms;
      if (ms > BURST_MS) break;
    }
  }
  return figures;
}

/**
 * From writing a descriptor to seeing it in list_apps.
 * @param {Stage} stage
 */
async function listing({ host }) {
  const waits = [];
  for (const id of times(5, (i) => `fresh${i}`)) {
    const transport = await listenUnix(id, new App(id, { shape: "lists", size: 100 }));
    await sleep(600); // past any scan that the last descriptor set off
    announce(id, transport);
    waits.push(await timeOf(() => untilShown(id, () => host.call("list_apps"))));
  }
  return { listed: median(waits) };
}

/**
 * With one app connected, and nothing happening.
 * @param {Stage} stage
 */
async function idle(stage) {
  const pids = [process.pid, ...stage.sidecars];
  await connect(stage);
  await sleep(10_000); // Node tidies its heap some seconds after it starts
  const before = cpuOf(pids);
  await sleep(IDLE_MS);
  const cpu = (100 * (cpuOf(pids) - before)) / IDLE_MS;
  mustShow(await stage.host.prompt(), FIRST_MARKER);
  return { cpu, memory: memoryOf(pids), sidecarMemory: memoryOf(stage.sidecars) };
}

/** @param {Stage} stage */
const loading = async ({ readyMs }) => ({ ready: readyMs });

/** Of our sidecar alone. */
async function binary() {
  const path = await findBinary();
  const starts = [];
  for (let i = 0; i < 9; i++) starts.push(await startOf(path, { config: { bridge: { mode: "off" } }, host: { stateDir: homedir(), granted: true } }));
  return { start: median(starts), size: statSync(path).size / 2 ** 20 };
}

/**
 * Each chosen call, and its floor.
 * @param {Stage} stage
 * @param {Options} options
 */
async function floor(stage, { calls: chosen = [] }) {
  await connect(stage);
  const { calls, audit } = await callsOn(stage);
  /** @type {Figures} */
  const figures = {};
  for (const name of chosen) {
    await sample(calls[name].work, calls[name].before); // warms channel.js up for both
    figures[name] = await sample(calls[name].work, calls[name].before);
    figures[`${name}Floor`] = await floorOf(calls[name]);
  }
  await audit();
  return figures;
}

/** @type {Record<string, (stage: Stage, options: Options) => Promise<Figures>>} */
export const TRIALS = { tools, patches, listing, idle, loading, binary, floor };
