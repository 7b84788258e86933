// What is measured, and the targets.

/**
 * @typedef {object} Row
 * @property {string} label
 * @property {string} figure
 * @property {number} [target] how many times better than the peer
 * @property {boolean} [rate] more is better
 * @property {number} [limit] the most that our figure should be
 *
 * @typedef {object} Case
 * @property {string} name selects it, as does the part before a colon
 * @property {string} table
 * @property {string} trial
 * @property {import("./trials.js").Options[]} runs one, or the same at 1x and at 10x
 * @property {Row[]} [rows]
 * @property {"peer" | "others"} [skips] the plugins that cannot run it: the peer, or all but our own entry
 * @property {boolean} [once] too slow to repeat
 */

/** @type {Record<string, string>} */
export const LABELS = {
  connect: "Connect, ms",
  hook: "Hook, unchanged, ms",
  hookAfterPatch: "Hook, after a patch, ms",
  list: "list_apps, ms",
  look: "connect_app again, ms",
  action: "An action, ms",
  actAndSee: "An action whose effect is then seen, ms",
  batch: "A batch of 100, ms",
  disconnect: "Disconnect, ms",
  memory: "Memory growth, MB",
  stall: "Longest stall of the event loop, ms",
  tokens: "Tokens of a view",
  edit: "Edits a second",
  churn: "Removals and additions a second",
};

export const CALLS = ["hook", "hookAfterPatch", "list", "look", "action", "actAndSee", "batch"];

/** @param {number} count */
const brief = (count) => (count < 1000 ? String(count) : `${count / 1000}k`);

/** @param {number} size */
const lists = (size) => ({ shape: "lists", size });

/** @type {(what: string, targets: Record<string, number | undefined>, rate?: boolean) => Row[]} */
const rowsOf = (what, targets, rate) => Object.entries(targets).map(([figure, target]) => ({ label: `${what}: ${LABELS[figure]}`, figure, target, rate }));

/** @type {(size: number, targets: Record<string, number | undefined>) => Case} */
const items = (size, targets) => ({
  name: `items:${brief(size)}`,
  table: "peer",
  trial: "tools",
  runs: [{ ...lists(size), calls: CALLS.filter((call) => call in targets), tokens: "tokens" in targets }],
  rows: rowsOf(`${brief(size)} items`, targets),
});

/** @type {(size: number, targets: Record<string, number | undefined>) => Case} */
const siblings = (size, targets) => ({
  name: `siblings:${brief(size)}`,
  table: "peer",
  trial: "patches",
  runs: [{ shape: "wide", size }],
  rows: rowsOf(`${brief(size)} siblings`, targets, true),
});

/** @type {(trial: string, table: string, rows: Row[]) => Case} */
const single = (trial, table, rows) => ({ name: trial, table, trial, runs: [lists(100)], rows });

/** @type {Case[]} */
export const DEFAULT_CASES = [
  items(100, { connect: undefined, hook: undefined, hookAfterPatch: undefined, action: undefined, actAndSee: undefined }),
  items(1000, { hook: 2, actAndSee: 2, batch: 1 }),
  items(10_000, { connect: 4, hookAfterPatch: 8, actAndSee: 20, tokens: 30 }),
  items(100_000, { connect: 4, memory: 6, hookAfterPatch: 50, stall: 100 }),
  siblings(100, { edit: 2, churn: undefined }),
  siblings(10_000, { edit: 10, churn: 10 }),
  siblings(100_000, { edit: 50, churn: 50 }),
  single("listing", "peer", [{ label: "Descriptor written to listed, ms", figure: "listed", target: 10 }]),
  { name: "floor", table: "floor", trial: "floor", runs: [{ ...lists(100), calls: CALLS.slice(0, 5) }], skips: "others" },
  {
    ...single("binary", "footprint", [
      { label: "Sidecar, start to ready, ms", figure: "start", limit: 20 },
      { label: "Binary, MB", figure: "size", limit: 20 },
    ]),
    skips: "others",
  },
  single("loading", "footprint", [{ label: "Loading the entry to listing an app, ms", figure: "ready" }]),
  {
    ...single("idle", "footprint", [
      { label: "Idle memory of the sidecar, MB", figure: "sidecarMemory", limit: 20 },
      { label: "Idle memory, with Node, MB", figure: "memory" },
      { label: "Idle CPU, with Node, %", figure: "cpu", limit: 0.1 },
    ]),
    once: true,
  },
];

/** @type {(transport: string, legacy: boolean) => Case} */
const over = (transport, legacy) => ({
  name: `transports:${transport}:${legacy ? "legacy" : "current"}`,
  table: "sweep",
  trial: "tools",
  runs: [{ ...lists(1000), transport, legacy, calls: CALLS }],
  skips: transport === "stdio" ? "peer" : undefined,
});

/** @type {(name: string, size: number, optionsOf?: (size: number) => import("./trials.js").Options) => Case} */
const growing = (name, size, optionsOf = (n) => ({ shape: name, size: n })) => ({
  name: `shapes:${name}`,
  table: "sweep",
  trial: "tools",
  runs: [size, 10 * size].map((n) => ({ ...optionsOf(n), calls: CALLS })),
});

/** @type {Case[]} */
export const SWEEPS = [
  ...["unix", "ws", "stdio", "relay"].flatMap((transport) => [over(transport, false), over(transport, true)]),
  growing("deep", 20),
  growing("wide", 3000),
  growing("unlike", 2000),
  growing("strings", 10_000),
  growing("schemas", 2000),
  growing("apps", 20, (apps) => ({ ...lists(100), apps })),
  growing("chats", 5, (chats) => ({ ...lists(1000), chats })),
];
