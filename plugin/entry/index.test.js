// The entry, with the real sidecar and a stand-in for the host.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const run = promisify(execFile);
const checkout = join(import.meta.dirname, "../..");
const scratch = mkdtempSync(join(tmpdir(), "slop-entry-"));
const binary = join(scratch, "openclaw-slop");
const PATIENCE_MS = 60_000;
const owner = { sessionKey: "agent:main:main", senderIsOwner: true };

before(() => run("go", ["build", "-o", binary, "./cmd/openclaw-slop"], { cwd: checkout }));
after(() => rmSync(scratch, { recursive: true }));

async function eventually(what, done) {
  for (const deadline = Date.now() + PATIENCE_MS; !(await done()); await sleep(20)) assert.ok(Date.now() < deadline, `waited for ${what}`);
}

/** Registers a plugin as the host does, and returns what it registered. It also runs in a child, as text. */
function register(plugin, { mode = "full", logs = [], apps = { board: { kind: "demo" } } } = {}) {
  const found = { tools: {}, hooks: {} };
  const logAt = (level) => (line) => logs.push(`${level} ${line}`);
  plugin.register({
    id: "slop",
    registrationMode: mode,
    pluginConfig: { bridge: { mode: "off" }, apps },
    config: { plugins: { entries: { slop: { hooks: { allowConversationAccess: true } } } } },
    logger: { debug: logAt("debug"), info: logAt("info"), warn: logAt("warn"), error: logAt("error") },
    on: (name, handler) => (found.hooks[name] ??= []).push(handler),
    registerTool: (factory, { name }) => (found.tools[name] = factory),
    registerService: (service) => (found.service = service),
    registerCommand: (command) => (found.command = command),
    registerHttpRoute() {},
    registerCli() {},
    registerGatewayMethod() {},
  });
  return found;
}

/** Installs a fresh copy of the plugin, whose program notes each start and then runs the script. */
async function install(t, script = `exec "${binary}" "$@"`) {
  const root = mkdtempSync(join(scratch, "plugin-"));
  for (const path of ["package.json", "plugin/entry", "tools/definitions.json"]) cpSync(join(checkout, path), join(root, path), { recursive: true });
  const program = join(root, "bin/openclaw-slop");
  const startsFile = join(root, "starts");
  mkdirSync(join(root, "bin"));
  writeFileSync(program, `#!/bin/sh\nexport HOME="${root}" OPENCLAW_SLOP_PROVIDERS="${root}/providers"\necho $$ >>"${startsFile}"\n${script}\n`, { mode: 0o755 });
  t.after(async () => {
    await globalThis[Symbol.for("openclaw-slop")].sidecar?.stop();
    delete globalThis[Symbol.for("openclaw-slop")];
  });
  const entry = join(root, "plugin/entry/index.js");
  const starts = () => (existsSync(startsFile) ? readFileSync(startsFile, "utf8").split("\n").slice(0, -1).map(Number) : []);
  return { entry, program, starts, plugin: (await import(entry)).default };
}

async function call(host, tool, args = {}, signal) {
  const { content, details } = await host.tools[tool](owner).execute("call", args, signal);
  return { ok: details.ok, text: content[0].text };
}

const promptContext = { sessionKey: owner.sessionKey, toolAuthority: { allows: () => true } };
const action = { app: "board", path: "/todo/card-2", action: "edit", params: { title: "Buy coffee" } };

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("forty registrations start nothing, and then share one child", async (t) => {
  const { plugin, starts } = await install(t);
  const hosts = Array.from({ length: 40 }, (_, i) => register(plugin, { mode: i % 2 ? "discovery" : "full" }));
  for (const host of hosts) assert.equal(Object.values(host.tools).filter((factory) => factory(owner)).length, 5);
  await sleep(300);
  assert.deepEqual(starts(), []);
  for (const { text } of await Promise.all(hosts.map((host) => call(host, "list_apps")))) assert.match(text, /kanban board/);
  assert.equal(starts().length, 1);
});

test("a reload replaces the child, and the old service cannot stop the new one", async (t) => {
  const { plugin, starts } = await install(t);
  const old = register(plugin);
  await old.service.start({});
  await call(old, "list_apps");
  await old.service.stop();
  const fresh = register(plugin, { apps: { other: { kind: "demo" } } });
  await fresh.service.start({});
  await old.service.stop();
  assert.match((await call(old, "list_apps")).text, /other/);
  assert.deepEqual(starts().map(isRunning), [false, true]);
});

test("Node exits by itself after a call", async (t) => {
  const { entry } = await install(t);
  const source = `
    const host = (${register})((await import(${JSON.stringify(entry)})).default);
    console.log((await host.tools.list_apps(${JSON.stringify(owner)}).execute("call", {})).content[0].text);`;
  const { stdout } = await run(process.execPath, ["--input-type=module", "--eval", source], { timeout: PATIENCE_MS });
  assert.match(stdout, /kanban board/);
});

test("a child that keeps dying is restarted ever more slowly", async (t) => {
  const { plugin, starts } = await install(t, "exit 3");
  const logs = [];
  const began = performance.now();
  await register(plugin, { logs }).service.start({});
  await eventually("five starts", () => starts().length >= 5);
  assert.ok(performance.now() - began > 0.9 * (100 + 200 + 400 + 800));
  assert.deepEqual(logs, ["error slop: the sidecar exited (code 3)"]);
});

for (const [fault, script] of Object.entries({ "is missing": "", "exits at once": "exit 3", "writes nonsense": "echo null; echo '{'; echo '{\"id\":9}'" })) {
  test(`nothing throws into the host when the program ${fault}`, async (t) => {
    const { plugin, program } = await install(t, script);
    if (!script) rmSync(program);
    const host = register(plugin);
    await host.service.start({});
    const { ok, text } = await call(host, "app_action", action);
    assert.equal(ok, false);
    assert.match(text, /not running, so nothing was done/);
    for (const hook of host.hooks.before_prompt_build) assert.equal(await hook({}, promptContext), undefined);
    assert.equal((await host.hooks.before_tool_call[0]({ toolName: "app_action", params: action }, owner)).block, true);
    assert.match((await host.command.handler(owner)).text, /not running/);
    await host.hooks.session_end[0]({ reason: "new" }, owner);
    await host.service.stop();
  });
}

test("a new session is heard of though no child was running", async (t) => {
  const { plugin } = await install(t);
  const stateDir = mkdtempSync(join(scratch, "state-"));
  const host = register(plugin);
  await host.service.start({ stateDir });
  await call(host, "connect_app", { app: "board" });
  await host.service.stop();
  await host.hooks.session_end[0]({ sessionKey: owner.sessionKey, reason: "new" }, {});
  await host.service.start({ stateDir });
  assert.match((await call(host, "list_apps")).text, /available/);
});

test("a harness that names no requester still has the owner asked", async (t) => {
  const host = register((await install(t)).plugin);
  const event = { toolName: "app_action", toolCallId: "1", params: { app: "board", path: "/todo/card-2", action: "delete" } };
  const reviewFor = (senderIsOwner) => {
    host.tools.app_action({ ...owner, senderIsOwner, messageChannel: "telegram", requesterSenderId: senderIsOwner ? "111" : "222" });
    return host.hooks.before_tool_call[0](event, { sessionKey: owner.sessionKey });
  };
  assert.match((await reviewFor(true)).requireApproval.description, /Buy tea/);
  assert.equal((await reviewFor(false)).block, true);
});

test("a frozen child holds a turn up for less than a second", async (t) => {
  const { plugin, starts } = await install(t);
  const host = register(plugin);
  await call(host, "connect_app", { app: "board" });
  process.kill(starts()[0], "SIGSTOP");
  t.mock.timers.enable({ apis: ["setTimeout"] });
  try {
    let waited = 0;
    for (const hook of host.hooks.before_prompt_build) {
      const outcome = { settled: false };
      void hook({}, promptContext).then(() => (outcome.settled = true));
      for (; !outcome.settled; waited += 10) {
        assert.ok(waited < 1000);
        t.mock.timers.tick(10);
        await new Promise(setImmediate);
      }
    }
  } finally {
    t.mock.timers.reset();
    process.kill(starts()[0], "SIGCONT");
  }
  await eventually("the state to be back", async () => (await host.hooks.before_prompt_build[1]({}, promptContext))?.prependContext.includes("Buy tea"));
});

test("a stall of Node itself does not cost the turn its state", async (t) => {
  const { plugin } = await install(t);
  const host = register(plugin);
  await call(host, "connect_app", { app: "board" });
  await eventually("the state to outlast a stall", async () => {
    await new Promise(setImmediate); // so that timers run next, ahead of the pipe
    const state = host.hooks.before_prompt_build[1]({}, promptContext);
    await new Promise(process.nextTick);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
    return (await state)?.prependContext.includes("Buy tea");
  });
});

test("an abort ends a call that waits for its app", async (t) => {
  const { plugin } = await install(t);
  const asked = join(scratch, "asked");
  const host = register(plugin, { apps: { mute: { command: ["sh", "-c", `touch "${asked}"; exec cat >/dev/null`] } } });
  const abort = new AbortController();
  const result = call(host, "connect_app", { app: "mute" }, abort.signal);
  await eventually("the app to start", () => existsSync(asked));
  abort.abort();
  assert.match((await result).text, /cancel/i);
  assert.equal((await call(host, "list_apps", {}, abort.signal)).ok, false);
  assert.equal((await call(host, "list_apps")).ok, true);
});

test("the child's log reaches the host's logger at its own level", async (t) => {
  const { plugin } = await install(t, `echo "panic: oh" >&2; exec "${binary}" "$@"`);
  const logs = [];
  await call(register(plugin, { logs }), "app_action", action);
  await eventually("the action's line", () => logs.some((line) => /^info slop: .*"action":"edit"/.test(line)));
  assert.ok(logs.includes("error slop: panic: oh"));
});
