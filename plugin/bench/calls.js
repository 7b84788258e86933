// The calls that are timed. Each checks that its work was done.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { effectOf } from "./app/app.js";
import { remoteControl } from "./app/control.js";
import { FIRST_MARKER } from "./app/shapes.js";
import { untilShown } from "./meter.js";

/** Time for a patch to reach the plugin. */
const ARRIVAL_MS = 20;

/**
 * @param {string} text
 * @param {string} fact
 */
export function mustShow(text, fact) {
  if (!text.includes(fact)) throw new Error(`${fact} is not shown in: ${text.slice(0, 1000)}`);
}

/**
 * @typedef {object} Call
 * @property {(i: number) => Promise<unknown>} work
 * @property {(i: number) => Promise<unknown>} [before] is not timed
 */

/**
 * Returns the calls on a connected app, and a check that the app ran each action once.
 * @param {import("./stage.js").Stage} stage
 */
export async function callsOn({ host, app }) {
  const order = remoteControl();
  /** @type {string[]} */
  const targets = await order("targets");
  const actions = targets.map((path) => ({ path, action: "toggle" }));
  let acted = 0;
  let marker = FIRST_MARKER;
  let patches = 0;
  const act = () => host.call("app_action", { app, ...actions[acted++ % actions.length] });
  const look = () => host.call("connect_app", { app });

  /** @type {Record<string, Call>} */
  const calls = {
    hook: { work: async () => mustShow(await host.prompt(), marker) },
    hookAfterPatch: {
      before: () => order("patch", (marker = `mark${++patches}x`)).then(() => sleep(ARRIVAL_MS)),
      work: () => untilShown(marker, () => host.prompt()),
    },
    list: { work: async () => mustShow(await host.call("list_apps"), app) },
    look: { work: async () => mustShow(await look(), marker) },
    action: { work: act },
    actAndSee: {
      async work() {
        const result = await act();
        const effect = String(effectOf(acted));
        if (!result.includes(effect)) await untilShown(effect, look);
      },
    },
    batch: {
      work() {
        acted += actions.length;
        return host.call("app_action_batch", { app, actions });
      },
    },
  };
  return { calls, audit: async () => assert.equal(await order("actions"), acted, "the actions that the app ran") };
}
