// Writes results as Markdown tables.
import { CALLS, LABELS } from "./cases.js";

/**
 * @typedef {import("./trials.js").Figures} Figures
 * @typedef {(Figures | undefined)[]} Outcome the medians of each run of a case; none for a run that failed
 * @typedef {import("./cases.js").Case & {ours?: Outcome, peer?: Outcome}} Result
 */

const FLOOR_FACTOR = 2;
const SWEPT = ["connect", ...CALLS, "disconnect", "memory"];

/** @param {number} value */
const rounded = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

/** @param {boolean} met */
const verdict = (met) => (met ? "met" : "**missed**");

/**
 * A figure, or the figures at 1x and 10x with the growth between them.
 * @param {Outcome | undefined} outcome
 * @param {string} figure
 */
function cell(outcome, figure) {
  const [small, large] = outcome ?? [];
  const growth = small && large && small[figure] > 0 ? ` (${(large[figure] / small[figure]).toFixed(1)}x)` : "";
  return (outcome ?? []).map((figures) => (figures ? rounded(figures[figure]) : "**failed**")).join(" → ") + growth;
}

/** @type {Record<string, {columns: string[], rows: (result: Result) => string[][]}>} */
const TABLES = {
  peer: {
    columns: ["Measure", "Ours", "Peer", "Times better", "Target", "Verdict"],
    rows: ({ rows = [], ours, peer }) =>
      rows.map(({ label, figure, target, rate }) => {
        const cells = [label, cell(ours, figure), cell(peer, figure)];
        if (!ours?.[0] || !peer?.[0]) return [...cells, "", String(target ?? ""), ""];
        const ratio = (peer[0][figure] / ours[0][figure]) ** (rate ? -1 : 1);
        return [...cells, rounded(ratio), String(target ?? ""), target ? verdict(ratio >= target) : ""];
      }),
  },
  floor: {
    columns: ["100 items", "Ours", "Floor", "Times the floor", "At most", "Verdict"],
    rows: ({ runs: [{ calls = [] }], ours }) =>
      calls.map((call) => {
        const ratio = ours?.[0] ? ours[0][call] / ours[0][`${call}Floor`] : NaN;
        return [LABELS[call], cell(ours, call), cell(ours, `${call}Floor`), rounded(ratio), String(FLOOR_FACTOR), verdict(ratio <= FLOOR_FACTOR)];
      }),
  },
  footprint: {
    columns: ["Footprint", "Ours", "Peer", "At most", "Verdict"],
    rows: ({ rows = [], ours, peer }) =>
      rows.map(({ label, figure, limit }) => {
        const met = limit && verdict(Number(ours?.[0]?.[figure]) <= limit);
        return [label, cell(ours, figure), cell(peer, figure), String(limit ?? ""), met || ""];
      }),
  },
  sweep: {
    columns: ["Case", "Plugin", ...SWEPT.map((figure) => LABELS[figure])],
    rows: ({ name, ours, peer }) =>
      Object.entries({ ours, peer }).flatMap(([plugin, outcome]) => (outcome ? [[name, plugin, ...SWEPT.map((figure) => cell(outcome, figure))]] : [])),
  },
};

/** @param {Result[]} results */
export function tablesOf(results) {
  return [...Map.groupBy(results, ({ table }) => TABLES[table])].map(([{ columns, rows }, members]) =>
    [columns, columns.map(() => "---"), ...members.flatMap(rows)].map((cells) => `| ${cells.join(" | ")} |\n`).join(""),
  );
}
