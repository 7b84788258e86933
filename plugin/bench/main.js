// `task bench -- NAME...`: runs the named cases, or the default set. docs/performance.md describes them.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { DEFAULT_CASES, SWEEPS } from "./cases.js";
import { isolate } from "./isolate.js";
import { median } from "./meter.js";
import { tablesOf } from "./tables.js";

/** @typedef {import("./trials.js").Figures} Figures */

const OWN_ENTRY = fileURLToPath(new URL("../entry/index.js", import.meta.url));
const reps = Number(process.env.REPS || 3);

/** @type {import("./stage.js").Plugin[]} */
const plugins = [{ name: "ours", entry: resolve(process.env.ENTRY || OWN_ENTRY) }];
if (process.env.PEER) plugins.push({ name: "peer", entry: resolve(process.env.PEER), peer: true });

const conversation = ["run", "./plugin/bench/conversation", "-peer", plugins[1]?.entry ?? ""];
/** @type {Record<string, string[]>} The arguments of `go`, for the cases that are written in it. */
const GO_CASES = {
  go: ["test", "-p", "1", "-run", "^$", "-bench", ".", "-benchmem", "./slop", "./tools/view", "./slop/apps/langgraph"],
  conversation,
  "conversation:disconnect": [...conversation, "-disconnect"],
};

/**
 * @param {string} problem
 * @returns {never}
 */
function refuse(problem) {
  console.error(problem);
  process.exit(2);
}

/** @param {string} name */
function select(name) {
  const all = [...DEFAULT_CASES, ...SWEEPS];
  const found = all.filter((c) => `${c.name}:`.startsWith(`${name}:`));
  if (found.length === 0) refuse(`There is no case ${name}. Choose from: ${[...all.map((c) => c.name), ...Object.keys(GO_CASES)].join(" ")}`);
  return found;
}

/**
 * @param {(Figures | undefined)[]} samples
 * @returns {Figures | undefined} nothing if any repetition failed
 */
function mediansOf(samples) {
  if (samples.every((s) => s !== undefined)) return Object.fromEntries(Object.keys(samples[0]).map((key) => [key, median(samples.map((s) => s[key]))]));
  process.exitCode = 1;
  return undefined;
}

/**
 * The plugins take turns, so that a change in the machine's load meets both.
 * @param {import("./cases.js").Case} c
 * @returns {Promise<import("./tables.js").Result>}
 */
async function measure(c) {
  const able = plugins.filter(({ peer, entry }) => !(c.skips && peer) && !(c.skips === "others" && entry !== OWN_ENTRY));
  const tallies = able.map((plugin) => ({ plugin, samples: c.runs.map(() => /** @type {(Figures | undefined)[]} */ ([])) }));
  for (let rep = 0; rep < (c.once ? 1 : reps); rep++) {
    for (const { plugin, samples } of tallies) {
      console.error(`${c.name}: ${plugin.name}, run ${rep + 1}`);
      for (const [i, options] of c.runs.entries()) samples[i].push(await isolate(plugin, c.trial, options));
    }
  }
  return { ...c, ...Object.fromEntries(tallies.map(({ plugin, samples }) => [plugin.name, samples.map(mediansOf)])) };
}

if (!Number.isInteger(reps) || reps < 1) refuse("REPS must be a whole number, 1 or more.");
for (const { entry } of plugins) if (!existsSync(entry)) refuse(`There is no ${entry}. ENTRY and PEER name a plugin's entry module.`);
const names = process.argv.slice(2);
const cases = names.length > 0 ? names.filter((name) => !(name in GO_CASES)).flatMap(select) : DEFAULT_CASES;

const results = [];
for (const c of cases) results.push(await measure(c));
const machine = `${cpus()[0].model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`;
if (results.length > 0) console.log([`${machine}; medians of ${reps}\n`, ...tablesOf(results.filter((r) => r.ours))].join("\n"));

for (const name of names) {
  if (name in GO_CASES && spawnSync("go", GO_CASES[name], { stdio: "inherit" }).status !== 0) process.exitCode = 1;
}
