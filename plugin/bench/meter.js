// Clocks and gauges. Memory and CPU are read from /proc, so they need Linux.
import { readFileSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 30_000;
/** A call is repeated for this long, within the two bounds below. */
const SAMPLING_MS = 700;
const FEWEST_SAMPLES = 3;
const MOST_SAMPLES = 501;

/** @param {number[]} values */
export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** @param {() => unknown} work */
export async function timeOf(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/**
 * The median milliseconds of a call.
 * @param {(i: number) => unknown} work
 * @param {(i: number) => unknown} [before] is not timed
 */
export async function sample(work, before) {
  const times = [];
  const end = performance.now() + SAMPLING_MS;
  for (let i = 0; i < FEWEST_SAMPLES || (i < MOST_SAMPLES && performance.now() < end); i++) {
    await before?.(i);
    times.push(await timeOf(() => work(i)));
  }
  return median(times);
}

/**
 * Reads a text again and again, until it holds a fact.
 * @param {string} fact
 * @param {() => Promise<string>} read
 */
export async function untilShown(fact, read) {
  const end = performance.now() + PATIENCE_MS;
  for (;;) {
    const text = await read();
    if (text.includes(fact)) return;
    if (performance.now() > end) throw new Error(`${fact} was never shown in: ${text.slice(0, 1000)}`);
    await sleep(1);
  }
}

/**
 * The longest gap between the ticks of a 1 ms timer during some work.
 * @param {() => unknown} work
 */
export async function stallOf(work) {
  let last = performance.now();
  let longest = 0;
  const timer = setInterval(() => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  }, 1);
  await work();
  await sleep(5);
  clearInterval(timer);
  return longest;
}

/** @param {string} path under /proc; a process may be gone by now */
function proc(path) {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

/** The fields of a process's stat, from its state on. */
const statOf = (/** @type {number} */ pid) => proc(`${pid}/stat`).replace(/^.*\) /s, "").split(" ");

/** @param {number[]} values */
const sum = (values) => values.reduce((a, b) => a + b, 0);

/** @param {number | undefined} appPid is left out */
export const sidecarsBeside = (appPid) =>
  readdirSync("/proc").map(Number).filter((pid) => pid && pid !== appPid && Number(statOf(pid)[1]) === process.pid);

/**
 * Resident megabytes, after this process has collected its garbage.
 * @param {number[]} pids
 */
export function memoryOf(pids) {
  globalThis.gc?.();
  return sum(pids.map((pid) => Number(/VmRSS:\s*(\d+)/.exec(proc(`${pid}/status`))?.[1]) / 1024));
}

/**
 * Milliseconds of CPU so far. Without the scheduler's count in nanoseconds, there are only ticks of 10 ms.
 * @param {number[]} pids
 */
export function cpuOf(pids) {
  const exact = (/** @type {number} */ pid) => sum(readdirSync(`/proc/${pid}/task`).map((id) => parseInt(proc(`${pid}/task/${id}/schedstat`)) / 1e6));
  return sum(pids.map((pid) => exact(pid) || 10 * sum(statOf(pid).slice(11, 13).map(Number))));
}
