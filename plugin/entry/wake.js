// The sidecar's calls to the host: wake a chat, and send the reply where it belongs.
import { remember, shared } from "./shared.js";

/** @typedef {{key: string, chat: string, message: string, plain: string, route?: any}} Wake */

/** The host answers a wait after this long at the latest, and is asked again. */
const WAIT_MS = 60_000;
/** The sidecar has stopped waiting by then. */
const MAX_WAITS = 120;

/**
 * @param {any} api
 * @param {string} method
 * @param {Wake} wake
 */
export async function answer(api, method, wake) {
  const { key, chat, message } = wake;
  if (method === "wake") {
    if (shared.relays.has(key)) return; // a new sidecar asks again, maybe after the host has forgotten the key
    remember(shared.wakes, key, chat);
    // With deliver, the reply would go to whoever wrote last in the session.
    await api.runtime.subagent.run({ sessionKey: chat, message, idempotencyKey: key, deliver: false });
  } else if (method === "relay") {
    try {
      await (shared.relays.get(key) ?? remember(shared.relays, key, relay(api, wake)));
    } catch (error) {
      shared.relays.delete(key);
      throw error;
    }
    shared.wakes.delete(key);
  } else {
    throw new Error(`there is no method ${method}`);
  }
}

/**
 * @param {any} api
 * @param {Wake} wake
 */
async function relay(api, { key, plain, route }) {
  const { status, terminalReply } = await endOf(api, key);
  // A web chat's clients have had the reply from the host.
  if (!route?.to || !route.channel || route.channel === "webchat") return;
  if (status === "ok" && terminalReply?.disposition !== "visible") return;
  const { sendDurableMessageBatch } = await import("openclaw/plugin-sdk/channel-outbound");
  const { channel, to, accountId, threadId } = route;
  const payloads = [{ text: status === "ok" ? terminalReply.text : plain }];
  // Once the host has queued it, the host retries.
  const sent = await sendDurableMessageBatch({ cfg: api.runtime.config.current(), channel, to, accountId, threadId, payloads });
  if (sent.status === "failed") api.logger.warn(`slop: the reply to a wake is not sent yet: ${sent.error}`);
}

/**
 * @param {any} api
 * @param {string} runId
 */
async function endOf(api, runId) {
  for (let waits = 1; ; waits++) {
    const run = await api.runtime.subagent.waitForRun({ runId, timeoutMs: WAIT_MS });
    if (run.status === "ok" || run.status === "error" || run.endedAt || waits === MAX_WAITS) return run;
  }
}
