// What all instances of the entry have in common. The host loads this module
// afresh for each registration, and runs turns in other instances than the service.

/**
 * @typedef {object} Shared
 * @property {import("./sidecar.js").Sidecar} [sidecar]
 * @property {any} [service] the running service's context
 * @property {Map<string, import("./turn.js").Facts>} facts from the tool factory, for the hooks, which are told less
 * @property {object[]} unheard the ends of sessions that found no sidecar running
 * @property {Map<string, string>} triggers by run id: only the prompt hook is told
 * @property {Map<string, string>} wakes the session of each woken turn that has not ended, by run id
 * @property {Map<string, Promise<void>>} relays by run id, so that a new sidecar cannot send a reply twice
 */

/** @type {Shared} */
export const shared = (/** @type {any} */ (globalThis)[Symbol.for("openclaw-slop")] ??= {
  facts: new Map(),
  unheard: [],
  triggers: new Map(),
  wakes: new Map(),
  relays: new Map(),
});

const REMEMBERED = 1000;

/**
 * Sets a key in a map that keeps only the latest entries.
 * @template T
 * @param {Map<string, T>} map
 * @param {string} key
 * @param {T} value
 */
export function remember(map, key, value) {
  map.delete(key);
  map.set(key, value);
  if (map.size > REMEMBERED) map.delete(/** @type {string} */ (map.keys().next().value));
  return value;
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
