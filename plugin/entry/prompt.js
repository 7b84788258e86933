// The prompt hook, in the host's two phases.
import { messageOf } from "./shared.js";
import { Sidecar } from "./sidecar.js";
import { promptTurn } from "./turn.js";

/** For each phase, so that a turn is never held up for a second in all. */
const DEADLINE_MS = 450;

/** @param {any} api */
export function registerPrompt(api) {
  // Only the first phase can add to the system prompt. Only the second knows the host's tool policy.
  api.on("before_prompt_build", (/** @type {unknown} */ _, /** @type {any} */ ctx) => inject(api, ctx, "system"));
  api.on(
    "before_prompt_build",
    (/** @type {unknown} */ _, /** @type {any} */ ctx) => (ctx.toolAuthority?.allows("connect_app") ? inject(api, ctx, "state") : undefined),
    { requiresToolAuthority: true },
  );
}

/**
 * @param {any} api
 * @param {any} ctx
 * @param {"system" | "state"} part
 */
async function inject(api, ctx, part) {
  /** @type {NodeJS.Timeout | undefined} */
  let timer;
  try {
    return await new Promise((resolve, reject) => {
      // If Node itself was stalled, the answer is in the pipe, which is read after timers and before immediates.
      timer = setTimeout(() => setImmediate(reject, new Error("the sidecar did not answer in time")), DEADLINE_MS);
      promptTurn(ctx)
        .then((turn) => Sidecar.of(api).call("before_prompt_build", { turn, part }))
        .then(resolve, reject);
    });
  } catch (error) {
    api.logger.warn(`slop: this turn's prompt lacks its ${part} part: ${messageOf(error)}`);
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}
