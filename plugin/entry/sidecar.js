// The one sidecar of this process: started on demand, and again when it dies.
import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { checkVersion, findBinary } from "./binary.js";
import { Channel } from "./channel.js";
import { messageOf, shared } from "./shared.js";
import { answer } from "./wake.js";

const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 30_000;
/** A sidecar that ran this long is restarted quickly again. */
const STEADY_MS = 10_000;
/** A call waits for a restart that is due within this time, and otherwise fails. */
const PATIENCE_MS = 2000;

export class Sidecar {
  #api;
  /** The host refuses a wake from the context of a tool call that has ended. */
  #inContext = AsyncLocalStorage.snapshot();
  /** @type {Promise<Channel> | undefined} */
  #ready;
  /** @type {Channel | undefined} */
  #channel;
  #retryMs = 0;
  #retryAt = 0;
  #lastFailure = "";
  #supervised = false;
  #building = false;
  stopped = false;

  /** @param {any} api */
  constructor(api) {
    this.#api = api;
  }

  /**
   * Returns the sidecar that is shared by all instances, making it if there is none.
   * @param {any} api
   */
  static of(api) {
    return (shared.sidecar ??= new Sidecar(api));
  }

  /** Keeps the sidecar running from now on, for the sake of watched tasks and the bridge. */
  supervise() {
    this.#supervised = true;
    this.#connect().catch(() => {}); // logged, and tried again
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal]
   * @returns {Promise<any>}
   */
  async call(method, params, signal) {
    // A gateway's turn must not wait for a build. `agent --local` has no later turn to try again in.
    if (this.#building && this.#supervised) throw new Error("The apps plugin is being built, so nothing was done. Try again in a minute.");
    const channel = await this.#connect().catch((error) => {
      throw new Error(`The apps plugin is not running, so nothing was done: ${messageOf(error)}`);
    });
    signal?.throwIfAborted();
    return channel.call(method, params, signal);
  }

  /**
   * Tells a running sidecar something at once, ahead of any later call.
   * @param {string} method
   * @param {object} params
   */
  notify(method, params) {
    this.#channel?.notify(method, params);
  }

  async stop() {
    this.stopped = true;
    await this.#channel?.close();
  }

  #connect() {
    if (this.stopped) return Promise.reject(new Error("it has been stopped."));
    const wait = this.#retryAt - Date.now();
    if (!this.#ready && wait > PATIENCE_MS) return Promise.reject(new Error(`${this.#lastFailure}. It restarts in ${Math.ceil(wait / 1000)} s.`));
    return (this.#ready ??= this.#inContext(() => this.#start(wait)));
  }

  /** @param {number} wait */
  async #start(wait) {
    const api = this.#api;
    if (wait > 0) await sleep(wait);
    const began = Date.now();
    try {
      const binary = await findBinary((news) => {
        this.#building = true;
        this.#log("info", news);
      }).finally(() => (this.#building = false));
      if (this.stopped) throw new Error("it has been stopped.");
      const channel = (this.#channel = new Channel(binary, {
        answer: (method, params) => this.#inContext(() => answer(api, method, params)),
        log: (line) => this.#log(/^\{"level":"(debug|info|warn)"/.exec(line)?.[1] ?? "error", line),
      }));
      const hooks = api.config?.plugins?.entries?.[api.id]?.hooks;
      const granted = hooks?.allowConversationAccess === true && hooks.allowPromptInjection !== false;
      const stateDir = shared.service?.stateDir ?? api.runtime?.state?.resolveStateDir?.();
      const { version } = await channel.call("initialize", { config: api.pluginConfig, host: { stateDir, granted } });
      checkVersion(version);
      for (const params of shared.unheard.splice(0)) channel.notify("session_end", params);
      void channel.closed.then((error) => this.#ended(error, began));
      return channel;
    } catch (failure) {
      const error = /** @type {Error} */ (failure).cause ?? failure; // no call was lost yet
      await this.#channel?.close();
      this.#ended(error, began);
      throw error;
    }
  }

  /**
   * @param {unknown} error
   * @param {number} began
   */
  #ended(error, began) {
    this.#ready = this.#channel = undefined;
    if (this.stopped) return;
    const steady = Date.now() - began > STEADY_MS;
    this.#retryMs = steady ? FIRST_RETRY_MS : Math.min(Math.max(2 * this.#retryMs, FIRST_RETRY_MS), LAST_RETRY_MS);
    this.#retryAt = Date.now() + this.#retryMs;
    if (steady || messageOf(error) !== this.#lastFailure) this.#log("error", messageOf(error));
    this.#lastFailure = messageOf(error);
    if (this.#supervised) setTimeout(() => this.supervise(), this.#retryMs).unref();
  }

  /**
   * @param {string} level
   * @param {string} line
   */
  #log(level, line) {
    try {
      this.#api.logger[level]?.(`slop: ${line}`);
    } catch {
      // The host has retired this instance's logger.
    }
  }
}
