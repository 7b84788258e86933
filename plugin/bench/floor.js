// What a process hop costs by itself: our entry's calls, replayed to a sidecar that does nothing.
import assert from "node:assert/strict";
import { Channel } from "../entry/channel.js";
import { sample, timeOf } from "./meter.js";

const deaf = { answer: async () => {}, log: () => {} };

/**
 * Returns the JSON-RPC calls that the entry makes during some work.
 * @param {() => Promise<unknown>} work
 */
async function record(work) {
  /** @type {{method: string, params: object, result: unknown}[]} */
  const exchanges = [];
  const { call } = Channel.prototype;
  Channel.prototype.call = async function (method, params, signal) {
    const result = await call.call(this, method, params, signal);
    exchanges.push({ method, params, result });
    return result;
  };
  await work().finally(() => (Channel.prototype.call = call));
  assert.notEqual(exchanges.length, 0, "the work made no call through channel.js");
  return exchanges;
}

/**
 * The median milliseconds of a call's bytes alone, after the same pause.
 * @param {import("./calls.js").Call} call
 */
export async function floorOf({ work, before }) {
  await before?.(0);
  const exchanges = await record(() => work(0));
  const channel = new Channel(String(process.env.BENCH_NULL), deaf);
  await channel.call("load", exchanges.map(({ result }) => result));
  /** @type {unknown} */
  let last;
  const ms = await sample(async () => {
    for (const { method, params } of exchanges) last = await channel.call(method, params);
  }, before);
  assert.deepEqual(last, exchanges.at(-1)?.result);
  await channel.close();
  return ms;
}

/**
 * Milliseconds from starting a sidecar to its answer to `initialize`.
 * @param {string} binary
 * @param {object} params
 */
export async function startOf(binary, params) {
  /** @type {Channel | undefined} */
  let channel;
  const ms = await timeOf(() => (channel = new Channel(binary, deaf)).call("initialize", params));
  await channel?.close();
  return ms;
}
