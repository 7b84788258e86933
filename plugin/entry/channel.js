// JSON-RPC 2.0 with one child process, a message a line.
import { spawn } from "node:child_process";

/** A child that has not answered a ping for this long is frozen, and is killed. */
const PING_MS = 15_000;
/** How long a child gets to say goodbye to its apps. */
const EXIT_MS = 4000;

/**
 * @typedef {object} Listener
 * @property {(method: string, params: any) => Promise<unknown>} answer handles a call from the child
 * @property {(line: string) => void} log takes a line of its standard error
 */

export class Channel {
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #pending = new Map();
  #lastId = 0;
  #child;
  #listener;
  /** @type {Error | undefined} */
  #failure;
  /** @type {Promise<Error>} Resolves once the child is gone, with the reason. */
  closed;

  /**
   * @param {string} binary
   * @param {Listener} listener
   */
  constructor(binary, listener) {
    this.#listener = listener;
    const child = (this.#child = spawn(binary, ["serve"], { stdio: "pipe" }));
    // A broken pipe must not throw into the host. The child's exit tells the story.
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.on("error", () => {});
    eachLine(child.stdout, (line) => this.#receive(line));
    eachLine(child.stderr, listener.log);
    const watchdog = this.#watch();
    this.closed = new Promise((resolve) => {
      child.once("error", resolve);
      child.once("close", (code, signal) => resolve(new Error(`the sidecar exited (${signal ?? `code ${code}`})`)));
    }).then((error) => {
      this.#failure = error;
      clearInterval(watchdog);
      const lost = new Error(`Outcome unknown: ${error.message} during this call. If it was an action, check with connect_app before you try again.`, { cause: error });
      for (const { reject } of this.#pending.values()) reject(lost);
      this.#pending.clear();
      return error;
    });
    child.on("error", () => {});
    this.#holdNode(false);
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal] asks the child to end the call, which it still answers
   * @returns {Promise<any>}
   */
  async call(method, params, signal) {
    if (this.#failure) throw this.#failure;
    const id = ++this.#lastId;
    const cancel = () => this.notify("cancel", { id });
    signal?.addEventListener("abort", cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.#send({ id, method, params });
        this.#pending.set(id, { resolve, reject });
        if (this.#pending.size === 1) this.#holdNode(true);
      });
    } finally {
      signal?.removeEventListener("abort", cancel);
      this.#pending.delete(id);
      if (this.#pending.size === 0) this.#holdNode(false);
    }
  }

  /**
   * @param {string} method
   * @param {object} params
   */
  notify(method, params) {
    this.#send({ method, params });
  }

  /** Ends the child, and with it the calls in flight. */
  async close() {
    const impatience = setTimeout(() => this.#child.kill("SIGKILL"), EXIT_MS);
    this.#child.kill("SIGTERM");
    await this.closed;
    clearTimeout(impatience);
  }

  /** @param {object} message */
  #send(message) {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  /** @param {string} line */
  #receive(line) {
    let message;
    try {
      message = JSON.parse(line) ?? {};
    } catch {
      return this.#listener.log(`not JSON-RPC: ${JSON.stringify(line.slice(0, 200))}`);
    }
    const { id, method, params, result, error } = message;
    if (method) {
      this.#listener.answer(method, params).then(
        (answer) => this.#send({ id, result: answer ?? {} }),
        (failure) => this.#send({ id, error: { code: -32000, message: String(failure?.message ?? failure) } }),
      );
    } else if (error) {
      this.#pending.get(id)?.reject(new Error(error.message));
    } else {
      this.#pending.get(id)?.resolve(result);
    }
  }

  #watch() {
    let awaited = false;
    return setInterval(() => {
      // Waits a turn of the event loop: if Node itself was stalled, the answer is in the pipe.
      if (awaited) return void setTimeout(() => awaited && this.#child.kill("SIGKILL"), 1000).unref();
      if (this.#pending.size === 0) return;
      awaited = true;
      const heard = () => (awaited = false);
      this.call("ping", {}).then(heard, heard);
    }, PING_MS).unref();
  }

  /**
   * An idle child must not keep a CLI command from exiting.
   * @param {boolean} hold
   */
  #holdNode(hold) {
    const { stdin, stdout, stderr } = this.#child;
    for (const handle of /** @type {any[]} */ ([this.#child, stdin, stdout, stderr])) handle?.[hold ? "ref" : "unref"]?.();
  }
}

/**
 * Splits on \n alone: readline also splits on U+2028.
 * @param {import("node:stream").Readable} stream
 * @param {(line: string) => void} take
 */
function eachLine(stream, take) {
  let rest = "";
  stream.setEncoding("utf8").on("data", (/** @type {string} */ chunk) => {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) if (line) take(line);
  });
}
