// Finding the binary, and building it with real Go from a tiny module.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { checkVersion, findBinary, packageVersion } from "./binary.js";

const scratch = mkdtempSync(join(tmpdir(), "slop-binary-"));
after(() => rmSync(scratch, { recursive: true }));
process.env.GOCACHE = execFileSync("go", ["env", "GOCACHE"], { encoding: "utf8" }).trim();
process.env.XDG_CACHE_HOME = scratch;
if (process.platform === "darwin") process.env.HOME = scratch;

function packageOf(files) {
  const root = mkdtempSync(join(scratch, "package-"));
  for (const [name, data] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), data, { mode: 0o644 });
  }
  return root;
}

const source = (word) => ({
  "go.mod": "module m\n",
  "cmd/openclaw-slop/main.go": `package main\nimport "os"\nfunc main() { os.Stdout.WriteString("${word}") }\n`,
});
const output = (path) => execFileSync(path, { encoding: "utf8" });
const noBuild = () => assert.fail("it began a build");

test("a lost executable bit is restored", async () => {
  assert.equal(output(await findBinary(noBuild, packageOf({ "bin/openclaw-slop": "#!/bin/sh\necho hello" }))), "hello\n");
});

test("another platform's binary is refused by name", async () => {
  const [header, platform] = process.platform === "linux" ? ["cffaedfe0c000001", "darwin-arm64"] : [`7f454c46${"00".repeat(14)}b700`, "linux-arm64"];
  await assert.rejects(findBinary(noBuild, packageOf({ "bin/openclaw-slop": Buffer.from(header, "hex") })), new RegExp(`is for ${platform}.*\\.tgz`));
});

test("another version is refused", () => {
  checkVersion(packageVersion());
  assert.throws(() => checkVersion("0.0.1"), /its binary is 0\.0\.1: install/);
});

test("each version of the source is built once, wherever its copy is", async () => {
  let builds = 0;
  const first = await findBinary(() => builds++, packageOf(source("one")));
  assert.equal(await findBinary(noBuild, packageOf({ ...source("one"), "a_test.go": "", "README.md": "" })), first);
  const second = await findBinary(() => builds++, packageOf(source("two")));
  assert.deepEqual([output(first), output(second), builds], ["one", "two", 2]);
});

test("a failed build says why", async () => {
  await assert.rejects(findBinary(() => {}, packageOf(source('"'))), /could not build.*main\.go/s);
  await assert.rejects(findBinary(noBuild, packageOf({})), /neither its binary nor its source/);
});

test("without Go, it says what to do", async (t) => {
  const path = process.env.PATH;
  t.after(() => (process.env.PATH = path));
  process.env.PATH = scratch;
  await assert.rejects(findBinary(() => {}, packageOf(source("three"))), /no go on PATH.*Install Go.*needs no Go/);
});

test("a gateway's call does not wait for the build, and the handshake's version is checked", { timeout: 180_000 }, async (t) => {
  const handshake = JSON.stringify(`${JSON.stringify({ jsonrpc: "2.0", id: 1, result: { version: "0.0.1" } })}\n`).slice(1, -1);
  const root = packageOf(source(handshake));
  for (const path of ["package.json", "plugin/entry"]) cpSync(join(import.meta.dirname, "../..", path), join(root, path), { recursive: true });
  const { Sidecar } = await import(join(root, "plugin/entry/sidecar.js"));
  const { promise: logged, resolve: error } = Promise.withResolvers();
  const sidecar = new Sidecar({ logger: { error } });
  t.after(() => sidecar.stop());
  sidecar.supervise();
  await assert.rejects(sidecar.call("ping", {}), /is being built/);
  assert.match(await logged, /its binary is 0\.0\.1/);
});
