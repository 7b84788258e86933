// Puts the sidecar's questions about dangerous actions to the owner.
import { messageOf } from "./shared.js";
import { Sidecar } from "./sidecar.js";
import { definitions } from "./tools.js";
import { toolCallTurn } from "./turn.js";

/** How long the owner has to answer. */
const ANSWER_MS = 120_000;
/** The hook may connect an app, ask it for a node, and wait for that answer. */
const HOOK_MS = ANSWER_MS + 45_000;

/** @type {Record<string, string>} */
const REFUSALS = {
  deny: "Denied by the owner. Nothing was sent.",
  timeout: "The approval timed out. Nothing was sent.",
  cancelled: "There is no approval route to the owner. Nothing was sent: ask the user, and call it again when they reply.",
};

/** @param {any} api */
export function registerApprovals(api) {
  api.on("before_tool_call", (/** @type {any} */ event, /** @type {any} */ ctx) => review(api, event, ctx), {
    matcher: definitions.map(({ name }) => name),
    timeoutMs: HOOK_MS,
  });
}

/**
 * @param {any} api
 * @param {any} event
 * @param {any} ctx
 */
async function review(api, event, ctx) {
  try {
    const sidecar = Sidecar.of(api);
    const turn = await toolCallTurn(ctx);
    const callId = ctx.toolCallId ?? event.toolCallId;
    const { block, ask } = await sidecar.call("before_tool_call", { turn, callId, tool: event.toolName, arguments: event.params }, ctx.abortSignal);
    if (!ask) return block ? { block: true, blockReason: block } : undefined;

    const { title, description } = ask;
    const question = { title, description, severity: "critical", timeoutMs: ANSWER_MS, allowedDecisions: ["allow-once", "deny"] };
    const onResolution = (/** @type {string} */ decision) => sidecar.notify("approval", { chat: turn.chat, callId, decision });
    const decision = ask.woken ? await askGateway(api, question, ask.route, ctx) : undefined;
    if (decision === undefined) return { requireApproval: { ...question, onResolution } };
    onResolution(decision);
    return decision === "allow-once" ? undefined : { block: true, blockReason: REFUSALS[decision] ?? REFUSALS.deny };
  } catch (error) {
    return { block: true, blockReason: messageOf(error) };
  }
}

/**
 * The host's hook cannot raise an approval in a run that a plugin started, so
 * this raises the same one as a client of the gateway.
 * @param {any} api
 * @param {object} question
 * @param {any} route of the turn that began the task
 * @param {any} ctx
 * @returns {Promise<string | undefined>} the decision, or nothing if the gateway could not be asked
 */
async function askGateway(api, question, route, ctx) {
  try {
    const { callGatewayFromCli } = await import("openclaw/plugin-sdk/gateway-runtime");
    const began = Date.now();
    const request = {
      ...question,
      pluginId: api.id,
      toolName: ctx.toolName,
      agentId: ctx.agentId,
      sessionKey: ctx.sessionKey,
      turnSourceChannel: route?.channel,
      turnSourceTo: route?.to,
      turnSourceAccountId: route?.accountId,
      turnSourceThreadId: route?.threadId,
    };
    const options = { timeout: String(ANSWER_MS + 10_000), json: true };
    const client = { scopes: ["operator.approvals"], progress: false, signal: ctx.abortSignal };
    const { decision } = await callGatewayFromCli("plugin.approval.request", options, request, client);
    return decision ?? (Date.now() - began < ANSWER_MS ? "cancelled" : "timeout");
  } catch (error) {
    api.logger.warn(`slop: cannot ask the gateway for an approval: ${messageOf(error)}`);
    return undefined;
  }
}
