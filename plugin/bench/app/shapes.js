// Synthetic trees. Every leaf has a `count` and can be toggled; the root has a `marker` and can be pinged.

/**
 * @typedef {object} TreeNode
 * @property {string} id
 * @property {string} type
 * @property {Record<string, unknown>} properties
 * @property {object[]} [affordances]
 * @property {TreeNode[]} [children]
 */

export const FIRST_MARKER = "mark0x";

const WORDS = "fix review update deploy login cache report billing search export mobile invoice timeout layout sync".split(" ");
const PRIORITIES = ["low", "medium", "high"];
const TOGGLE = { action: "toggle", label: "Toggle done" };
const EDIT_PARAMS = { title: { type: "string", description: "New title" }, priority: { type: "string", enum: PRIORITIES } };
const ITEM_ACTIONS = [
  TOGGLE,
  { action: "edit", label: "Edit item", params: { type: "object", required: ["title"], properties: EDIT_PARAMS } },
  { action: "delete", label: "Delete item", dangerous: true },
];

/** @type {<T>(length: number, make: (i: number) => T) => T[]} */
export const times = (length, make) => Array.from({ length }, (_, i) => make(i));

/** @param {number} i */
const titleOf = (i) => [1, 7, 11, 4].map((stride, k) => WORDS[(i * stride + (i >> k)) % WORDS.length]).join(" ");

/** @type {(i: number) => TreeNode} */
const item = (i) => ({
  id: `item-${i}`,
  type: "item",
  properties: { title: titleOf(i), done: i % 3 === 0, priority: PRIORITIES[i % 3], count: i % 97 },
  affordances: ITEM_ACTIONS,
});

/** @type {(i: number, children: TreeNode[]) => TreeNode} */
const list = (i, children) => ({ id: `list-${i}`, type: "collection", properties: { label: `List ${i}` }, children });

/** @type {(size: number, make: (i: number) => TreeNode) => TreeNode[]} */
const hundreds = (size, make) => times(size / 100, (l) => list(l, times(100, (i) => make(100 * l + i))));

/** @type {Record<string, (size: number) => TreeNode[]>} The root's children. The size is in items, unless noted. */
const SHAPES = {
  lists: (size) => hundreds(size, item),
  wide: (size) => [list(0, times(size, item))],
  deep(levels) {
    /** @type {TreeNode[]} */
    let below = [];
    for (let level = levels - 1; level >= 0; level--) below = [list(level, [...times(10, (i) => item(10 * level + i)), ...below])];
    return below;
  },
  unlike: (size) =>
    hundreds(size, (i) => ({
      ...item(i),
      type: `kind-${i % 41}`,
      properties: { count: i % 97, ...Object.fromEntries(times(1 + (i % 5), (k) => [`${WORDS[k]}_${i}`, [titleOf(i), i, [k, i], { on: true }][(i + k) % 4]])) },
    })),
  strings: (characters) =>
    hundreds(100, (i) => ({ ...item(i), properties: { ...item(i).properties, body: "".padEnd(characters, `${titleOf(i)} "é"\n`) } })),
  schemas: (size) =>
    hundreds(size, (i) => {
      const properties = { [`field_${i}`]: { type: "string", enum: [`a${i}`, `b${i}`], description: titleOf(i) } };
      return { ...item(i), affordances: [TOGGLE, { action: "edit", params: { type: "object", properties } }] };
    }),
};

/** @type {(id: string, shape: string, size: number) => TreeNode} */
export const makeTree = (id, shape, size) => ({
  id,
  type: "root",
  properties: { label: id, marker: FIRST_MARKER },
  affordances: [{ action: "ping" }],
  children: SHAPES[shape](size),
});
