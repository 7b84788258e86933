// The ways in that need no model: /apps in a chat, and events posted by graphs.
import { messageOf } from "./shared.js";
import { Sidecar } from "./sidecar.js";
import { senderOf } from "./turn.js";

/** The sidecar takes 64 KiB, and needs one byte more to know that there was more. */
const MAX_BODY_BYTES = 64 * 1024 + 1;

/** @param {any} api */
export function registerAppsCommand(api) {
  api.registerCommand({
    name: "apps",
    description: "Show the apps and tasks of this chat, or connect or disconnect one",
    acceptsArgs: true,
    requireAuth: false, // it would turn away allowSenders; the sidecar checks
    handler: async (/** @type {any} */ ctx) => {
      const sender = senderOf(ctx.channel, ctx.senderId);
      // The host tells a command who the owner is only if it admits nobody else.
      const owners = (ctx.config?.commands?.ownerAllowFrom ?? []).map(String);
      const owner = ctx.senderIsOwner ?? ctx.gatewayClientScopes?.includes("operator.admin") ?? (owners.includes(sender) || owners.includes(ctx.senderId));
      const turn = { chat: ctx.sessionKey ?? "", sender, channel: ctx.channel, owner };
      try {
        return await Sidecar.of(api).call("command", { turn, arguments: ctx.args ?? "" });
      } catch (error) {
        return { text: messageOf(error) };
      }
    },
  });
}

/** @param {any} api */
export function registerEventRoute(api) {
  api.registerHttpRoute({
    path: "/plugins/slop/events",
    auth: "plugin",
    /** @type {(request: import("node:http").IncomingMessage, response: import("node:http").ServerResponse) => Promise<boolean>} */
    handler: async (request, response) => {
      let answer = { status: 405, body: '{"error":"use POST"}' };
      try {
        if (request.method === "POST") {
          const body = (await readStart(request)).toString("base64");
          answer = await Sidecar.of(api).call("event", { authorization: request.headers.authorization ?? "", body });
        }
      } catch {
        answer = { status: 503, body: '{"error":"the plugin is not running"}' };
      }
      response.writeHead(answer.status, { "content-type": "application/json", connection: "close" }).end(answer.body);
      return true;
    },
  });
}

/** @param {import("node:http").IncomingMessage} request */
async function readStart(request) {
  let body = Buffer.alloc(0);
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    body = Buffer.concat([body, chunk]);
    if (body.length >= MAX_BODY_BYTES) break;
  }
  return body.subarray(0, MAX_BODY_BYTES);
}
