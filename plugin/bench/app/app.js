// A synthetic SLOP app, apart from its transport. It does its slow work ahead
// of time, so that a measurement times the plugin.
import { makeTree, times } from "./shapes.js";

/**
 * @typedef {import("./shapes.js").TreeNode} TreeNode
 * @typedef {((messages: string[]) => void) & {ahead?: (messages: string[]) => () => void}} Send
 * sends messages; `ahead` frames them now, to be sent later
 * @typedef {{path: string, node: TreeNode, parent: TreeNode}} Leaf
 */

export const CAPABILITIES = ["state", "patches", "affordances"];

/** What the nth action writes into its node's `count`: a number that is nowhere else in the tree. */
export const effectOf = (/** @type {number} */ n) => 7_000_000 + n;

/** A prime, so that successive changes land all over the tree. */
const STRIDE = 7919;

export class App {
  actions = 0;
  #id;
  #legacy;
  #tree;
  /** @type {Leaf[]} */
  #leaves = [];
  /** @type {Map<string, TreeNode>} */
  #nodes = new Map();
  /** @type {Map<TreeNode, Set<TreeNode>>} children in their new order, which reaches the tree when that is next sent */
  #reordered = new Map();
  /** @type {string | undefined} the tree as JSON, until it changes */
  #text;
  /** @type {Map<string, {seq: number, send: Send}>} */
  #subscriptions = new Map();
  #version = 1;
  #turns = 0;

  /**
   * @param {string} id
   * @param {{shape: string, size: number, legacy?: boolean}} spec
   */
  constructor(id, { shape, size, legacy = false }) {
    this.#id = id;
    this.#legacy = legacy;
    this.#tree = makeTree(id, shape, size);
    this.#index(this.#tree, "");
    this.#treeText();
  }

  /** The paths of a hundred leaves from all over the tree. */
  targets() {
    return times(100, () => this.#nextLeaf().path);
  }

  /** @param {Send} send */
  greet(send) {
    send([JSON.stringify({ type: "hello", provider: { id: this.#id, name: this.#id, slop_version: "0.1", capabilities: CAPABILITIES } })]);
  }

  /**
   * @param {any} message
   * @param {Send} send
   */
  receive({ type, id, path, action }, send) {
    if (type === "connect") this.greet(send);
    if (type === "unsubscribe") this.#subscriptions.delete(id);
    if (type === "subscribe") this.#subscriptions.set(id, { seq: 0, send });
    if (type === "subscribe" || type === "query") {
      if (path !== "/") throw new Error(`the app serves only its whole tree, and was asked for ${path}`);
      const seq = type === "subscribe" && !this.#legacy ? 0 : undefined;
      send([`${JSON.stringify({ type: "snapshot", id, version: this.#version, seq }).slice(0, -1)},"tree":${this.#treeText()}}`]);
    }
    if (type === "invoke") {
      const patch = this.prepare(action === "ping" ? [] : [[this.#set(path, "count", effectOf(++this.actions))]]);
      const answer = () => send([JSON.stringify({ type: "result", id, status: "ok" })]);
      for (const step of this.#legacy ? [answer, patch] : [patch, answer]) step();
    }
  }

  /** @param {Send} send of a consumer that has left */
  forget(send) {
    for (const [id, subscription] of this.#subscriptions) if (subscription.send === send) this.#subscriptions.delete(id);
  }

  /** Changes a property of some leaf, and returns the ops. */
  edit() {
    return [this.#set(this.#nextLeaf().path, "count", this.#turns)];
  }

  /** Removes some leaf and adds it at the end, and returns the ops. */
  churn() {
    const { path, node, parent } = this.#nextLeaf();
    const order = this.#reordered.get(parent) ?? new Set(parent.children);
    order.delete(node);
    this.#reordered.set(parent, order.add(node));
    this.#text = undefined;
    return [{ op: "remove", path }, { op: "add", path, value: node }];
  }

  /** @param {string} marker */
  mark(marker) {
    return [this.#set("", "marker", marker)];
  }

  /**
   * Serialises patches, and returns the function that sends them.
   * @param {object[][]} patches the ops of each
   */
  prepare(patches) {
    const first = this.#version + 1;
    this.#version += patches.length;
    const mail = [...this.#subscriptions].map(([subscription, s]) => {
      const messages = patches.map((ops, i) => JSON.stringify({ type: "patch", subscription, version: first + i, seq: this.#legacy ? undefined : ++s.seq, ops }));
      return messages.length > 1 && s.send.ahead ? s.send.ahead(messages) : () => messages.length > 0 && s.send(messages);
    });
    return () => mail.forEach((post) => post());
  }

  #nextLeaf() {
    return this.#leaves[(++this.#turns * STRIDE) % this.#leaves.length];
  }

  /**
   * @param {string} path
   * @param {string} key
   * @param {unknown} value
   */
  #set(path, key, value) {
    const node = this.#nodes.get(path);
    if (!node) throw new Error(`the app has no node ${path}`);
    node.properties[key] = value;
    this.#text = undefined;
    return { op: "replace", path: `${path}/properties/${key}`, value };
  }

  /**
   * @param {TreeNode} parent
   * @param {string} at
   */
  #index(parent, at) {
    this.#nodes.set(at, parent);
    for (const node of parent.children ?? []) {
      const path = `${at}/${node.id}`;
      if (!node.children) this.#leaves.push({ path, node, parent });
      this.#index(node, path);
    }
  }

  #treeText() {
    for (const [parent, order] of this.#reordered) parent.children = [...order];
    this.#reordered.clear();
    return (this.#text ??= JSON.stringify(this.#tree));
  }
}
