// A stand-in for OpenClaw: it loads any plugin entry, and makes the calls that the host makes in an owner's turn.
import { homedir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const ignore = () => {};
const logger = { debug: ignore, info: ignore, warn: console.error, error: console.error };

/** @param {string} chat */
const sessionOf = (chat) => ({ agentId: "main", sessionKey: `agent:main:${chat}`, sessionId: chat, workspaceDir: homedir() });

export class Host {
  /** @type {any[]} tools, and factories of tools */
  #tools = [];
  /** @type {{name: string, handle: (event: object, ctx: object) => any, options: any}[]} */
  #hooks = [];
  /** @type {any[]} */
  #services = [];
  /** @type {Map<string, any[]>} the tools of each chat's current turn */
  #offered = new Map();
  #stateDir = join(homedir(), ".openclaw");
  #calls = 0;

  /**
   * @param {string} entry the module's path
   * @param {object} pluginConfig
   */
  async load(entry, pluginConfig) {
    const { default: plugin } = await import(pathToFileURL(entry).href);
    const entries = { [plugin.id]: { enabled: true, config: pluginConfig, hooks: { allowConversationAccess: true } } };
    await plugin.register({
      id: plugin.id,
      registrationMode: "full",
      config: { plugins: { entries } },
      pluginConfig,
      logger,
      runtime: { state: { resolveStateDir: () => this.#stateDir } },
      registerTool: (/** @type {unknown} */ tool) => this.#tools.push(tool),
      registerService: (/** @type {unknown} */ service) => this.#services.push(service),
      on: (/** @type {string} */ name, /** @type {any} */ handle, options = {}) => this.#hooks.push({ name, handle, options }),
      registerCommand: ignore,
      registerHttpRoute: ignore,
      registerCli: ignore,
    });
    for (const service of this.#services) await service.start({ config: {}, logger, stateDir: this.#stateDir });
  }

  async stop() {
    for (const service of this.#services) await service.stop?.();
  }

  /** Begins a turn: runs the tool factories and both phases of the prompt hook. Returns the text for the user's message. */
  async prompt(chat = "main") {
    const offered = this.#offer(chat);
    const toolAuthority = { allows: (/** @type {string} */ name) => offered.some((tool) => tool.name === name) };
    const ctx = { ...sessionOf(chat), runId: `run-${chat}`, trigger: "user", channel: "telegram", senderId: "111" };
    let text = "";
    for (const second of [false, true]) {
      for (const { name, handle, options } of this.#hooks) {
        if (name !== "before_prompt_build" || Boolean(options.requiresToolAuthority) !== second) continue;
        const added = await handle({ prompt: "hello", messages: [] }, second ? { ...ctx, toolAuthority } : ctx);
        text += (added?.prependContext ?? "") + (added?.appendContext ?? "");
      }
    }
    return text;
  }

  /**
   * Calls a tool, after its before_tool_call hooks. Returns its text, and throws if it did not succeed.
   * @param {string} toolName
   * @param {object} args
   * @returns {Promise<string>}
   */
  async call(toolName, args = {}, chat = "main") {
    const tool = (this.#offered.get(chat) ?? this.#offer(chat)).find(({ name }) => name === toolName);
    const params = tool.prepareArguments?.(args) ?? args;
    const toolCallId = `call-${++this.#calls}`;
    for (const { name, handle, options } of this.#hooks) {
      if (name !== "before_tool_call" || options.matcher?.includes(toolName) === false) continue;
      const requester = { channel: "telegram", senderId: "111", senderIsOwner: true };
      const verdict = await handle({ toolName, params, toolCallId }, { ...sessionOf(chat), runId: `run-${chat}`, requester, toolName, toolCallId });
      if (verdict?.block || verdict?.requireApproval) throw new Error(`${toolName} was held back: ${JSON.stringify(verdict)}`);
    }
    const result = await tool.execute(toolCallId, params, new AbortController().signal);
    if (result.isError || result.details?.ok === false) throw new Error(`${toolName} failed: ${result.content[0].text}`);
    return result.content[0].text;
  }

  /** @param {string} chat */
  #offer(chat) {
    const deliveryContext = { channel: "telegram", to: "telegram:111" };
    const ctx = { ...sessionOf(chat), messageChannel: "telegram", deliveryContext, senderIsOwner: true, requesterSenderId: "111" };
    const offered = this.#tools.flatMap((tool) => (typeof tool === "function" ? (tool(ctx) ?? []) : tool));
    this.#offered.set(chat, offered);
    return offered;
  }
}
