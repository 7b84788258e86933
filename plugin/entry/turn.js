// Gathers what the host says of a turn. The sidecar decides what it may do.
import { remember, shared } from "./shared.js";

/**
 * @typedef {object} Facts what the tool factory is told
 * @property {string} chat
 * @property {string} [sender]
 * @property {string} [channel]
 * @property {boolean} [owner] undefined for cron jobs and webhooks
 * @property {string} [workspace]
 * @property {any} [route]
 * @property {number} [contextWindow]
 */

/**
 * @param {string | undefined} chat
 * @param {string | undefined} senderId
 */
const keyOf = (chat, senderId) => `${chat}\n${senderId ?? ""}`;

/**
 * @param {string | undefined} channel
 * @param {string | undefined} id
 */
export const senderOf = (channel, id) => (id ? `${channel}:${id}` : undefined);

/**
 * Reads a tool factory's context, and keeps it for the hooks of the same turn.
 * @param {any} ctx
 * @returns {Facts}
 */
export function noteFacts(ctx) {
  const { provider, modelId } = ctx.activeModel ?? {};
  const model = ctx.config?.models?.providers?.[provider]?.models?.find?.((/** @type {any} */ m) => m.id === modelId);
  const facts = {
    chat: ctx.sessionKey ?? "",
    sender: senderOf(ctx.messageChannel, ctx.requesterSenderId),
    channel: ctx.messageChannel,
    owner: ctx.senderIsOwner,
    workspace: ctx.workspaceDir,
    route: ctx.deliveryContext,
    contextWindow: model?.contextTokens ?? model?.contextWindow,
  };
  remember(shared.facts, facts.chat, facts);
  return remember(shared.facts, keyOf(ctx.sessionKey, ctx.requesterSenderId), facts);
}

/** @param {Facts} facts */
const cronJobOf = ({ chat, sender, owner }) => (sender || owner !== undefined ? undefined : /^agent:[^:]+:cron:([^:]+):run:/.exec(chat)?.[1]);

/**
 * Whether the sidecar could admit this turn. The host wants the answer at once,
 * so this only decides what is offered: the sidecar checks each call again.
 * @param {Facts} facts
 * @param {string[]} allowSenders
 */
export function mayBeAdmitted(facts, allowSenders) {
  if (facts.sender) return facts.owner === true || allowSenders.includes(facts.sender);
  if (facts.owner) return !facts.channel || facts.channel === "webchat";
  return cronJobOf(facts) !== undefined || [...shared.wakes.values()].includes(facts.chat);
}

/**
 * @param {Facts} facts
 * @param {string} [run]
 */
export async function turnOf(facts, run) {
  // A webhook's session looks like a cron job's, but names no stored job.
  const job = cronJobOf(facts);
  const jobs = job ? await shared.service?.getCron?.()?.list({ includeDisabled: true }) : undefined;
  const scheduled = jobs?.some((/** @type {any} */ stored) => stored.id === job);
  return { ...facts, run, scheduled, trigger: run && shared.triggers.get(run) };
}

/**
 * The turn of a prompt hook, which is not told who the owner is.
 * @param {any} ctx
 */
export function promptTurn(ctx) {
  if (ctx.runId && ctx.trigger) remember(shared.triggers, ctx.runId, ctx.trigger);
  const facts = shared.facts.get(keyOf(ctx.sessionKey, ctx.senderId)) ?? { chat: ctx.sessionKey ?? "", owner: false };
  // Another session's message is nobody's, whatever else has just asked for this session's tools.
  return turnOf(ctx.inputProvenance?.kind === "inter_session" ? { ...facts, owner: false } : facts, ctx.runId);
}

/**
 * The turn of a before_tool_call hook. A direct call to the gateway has no requester, nor need one
 * from another harness: it is then the session's latest turn. The tool itself knows its own.
 * @param {any} ctx
 */
export function toolCallTurn({ sessionKey, runId, requester }) {
  const facts = shared.facts.get(requester ? keyOf(sessionKey, requester.senderId) : sessionKey) ?? { chat: sessionKey ?? "", owner: false };
  return turnOf(requester ? { ...facts, owner: requester.senderIsOwner } : facts, runId);
}
