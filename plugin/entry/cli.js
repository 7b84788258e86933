// `openclaw slop …` runs the binary's commands, and lends them the host's configuration.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { createInterface } from "node:readline";
import { findBinary, packageVersion } from "./binary.js";
import { messageOf } from "./shared.js";

const COMMAND = { name: "slop", description: "Set up, check and try SLOP apps", hasSubcommands: true };
/** @type {NodeJS.Signals[]} */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/** @param {any} api */
export function registerCli(api) {
  /** @param {unknown} news */
  const say = (news) => process.stderr.write(`openclaw slop: ${messageOf(news)}\n`);
  /** @param {string[]} args */
  const action = async (args) => {
    try {
      process.exitCode = await run(api, await findBinary(say), args);
    } catch (error) {
      say(error);
      process.exitCode = 1;
    }
  };
  api.registerCli(
    (/** @type {any} */ { program }) => {
      // The binary reads the arguments, --help too.
      const command = program.command(COMMAND.name).description(COMMAND.description).helpOption(false).helpCommand(false);
      command.allowUnknownOption().allowExcessArguments().argument("[args...]").action(action);
    },
    { descriptors: [COMMAND] },
  );
}

/**
 * The configuration holds tokens, so it goes through a socket on descriptor 3.
 * A line that comes back is hook settings to write.
 * @param {any} api
 * @param {string} binary
 * @param {string[]} args
 * @returns {Promise<number>} the exit status
 */
async function run(api, binary, args) {
  const env = { ...process.env, OPENCLAW_SLOP_HOSTED: "1" };
  const child = spawn(binary, args, { env, stdio: ["inherit", "inherit", "inherit", "pipe"] });
  const socket = /** @type {import("node:stream").Duplex} */ (child.stdio[3]);
  /** @param {object} message */
  const send = (message) => socket.write(`${JSON.stringify(message)}\n`);
  const ignore = () => {}; // --help exits without reading
  createInterface({ input: socket.on("error", ignore) })
    .on("error", ignore)
    .on("line", (line) => setHooks(api, line).then(() => send({}), (error) => send({ error: messageOf(error) })));
  send({ version: packageVersion(), config: api.config, pluginConfig: api.pluginConfig });

  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => child.kill(signal);
  for (const signal of SIGNALS) process.on(signal, forward);
  try {
    const [code, signal] = await once(child, "close");
    return code ?? 128 + constants.signals[/** @type {NodeJS.Signals} */ (signal)];
  } finally {
    for (const signal of SIGNALS) process.off(signal, forward);
  }
}

/**
 * @param {any} api
 * @param {string} line
 */
async function setHooks(api, line) {
  await api.runtime.config.mutateConfigFile({
    afterWrite: { mode: "auto" },
    mutate(/** @type {any} */ draft) {
      const entry = (((draft.plugins ??= {}).entries ??= {}).slop ??= {});
      entry.hooks = { ...entry.hooks, ...JSON.parse(line) };
    },
  });
}
