// The plugin's entry. It connects OpenClaw to the Go sidecar, which makes the decisions.
import { registerApprovals } from "./approval.js";
import { registerCli } from "./cli.js";
import { registerPrompt } from "./prompt.js";
import { shared } from "./shared.js";
import { Sidecar } from "./sidecar.js";
import { registerAppsCommand, registerEventRoute } from "./surfaces.js";
import { registerTools } from "./tools.js";

export default {
  id: "slop",
  name: "SLOP apps",

  /**
   * Runs many times in one gateway, and in CLI commands, so it starts nothing.
   * @param {any} api
   */
  register(api) {
    registerCli(api);
    if (api.registrationMode === "cli-metadata") return;
    if (api.registrationMode === "full" && shared.sidecar?.stopped) shared.sidecar = undefined;
    registerTools(api);
    registerPrompt(api);
    registerApprovals(api);
    registerAppsCommand(api);
    registerEventRoute(api);
    api.on("session_end", async (/** @type {any} */ event, /** @type {any} */ ctx) => {
      const params = { chat: event.sessionKey ?? ctx.sessionKey, reason: event.reason };
      await shared.sidecar?.call("session_end", params).catch(() => shared.unheard.push(params));
    });
    registerService(api);
  },
};

/** @param {any} api */
function registerService(api) {
  /** @type {Sidecar | undefined} */
  let own;
  api.registerService({
    id: "slop",
    async start(/** @type {any} */ ctx) {
      const previous = shared.sidecar;
      shared.service = ctx;
      shared.sidecar = own = new Sidecar(api);
      await previous?.stop();
      own.supervise();
    },
    stop: () => own?.stop(),
  });
}
