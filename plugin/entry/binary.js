// Where the sidecar's program is: in the package, or else built once from its source.
import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** The top of the package. The host runs us from a copy, so this differs with each load. */
const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const PLATFORM = `${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
/** A first build also downloads the Go modules. */
const BUILD_MS = 15 * 60_000;
const REINSTALL = "install the plugin again, or in a checkout delete bin/";

/**
 * Finds the binary without starting a process, unless it must be built.
 * @param {(news: string) => void} building is called at once if it must
 * @param {string} root
 * @returns {Promise<string>} the path of an executable openclaw-slop
 */
export async function findBinary(building = () => {}, root = ROOT) {
  if (process.platform === "win32") throw new Error("the plugin does not run on Windows: run OpenClaw in WSL");
  const packaged = join(root, "bin", "openclaw-slop");
  if (fs.existsSync(packaged)) return runnable(packaged);
  if (!fs.existsSync(join(root, "go.mod"))) throw new Error("the plugin has neither its binary nor its source: install it again");
  const cached = join(cacheFolder(), "openclaw-slop", "builds", sourceVersion(root), "openclaw-slop");
  if (!fs.existsSync(cached)) {
    building("building the plugin's binary with Go. This happens once, and can take a few minutes");
    await build(root, cached);
  }
  return cached;
}

/** @returns {string} */
export const packageVersion = () => JSON.parse(fs.readFileSync(join(ROOT, "package.json"), "utf8")).version;

/** @param {string} version what the binary says that it is */
export function checkVersion(version) {
  const wanted = packageVersion();
  if (version !== wanted) throw new Error(`the plugin is version ${wanted}, but its binary is ${version}: ${REINSTALL}`);
}

/** @param {string} path */
function runnable(path) {
  const platform = platformOf(path);
  // Spawning it would hand it to a shell, which reports a syntax error.
  if (platform && platform !== PLATFORM) {
    throw new Error(`the plugin's binary is for ${platform}, and this is ${PLATFORM}: install the package that ends in -${PLATFORM}.tgz`);
  }
  try {
    fs.accessSync(path, fs.constants.X_OK);
  } catch {
    fs.chmodSync(path, 0o755); // a zip file or a copy has lost the bit
  }
  return path;
}

/**
 * Reads the platform from an ELF or a Mach-O header.
 * @param {string} path
 */
function platformOf(path) {
  const head = Buffer.alloc(20);
  const file = fs.openSync(path, "r");
  try {
    fs.readSync(file, head);
  } finally {
    fs.closeSync(file);
  }
  /** @type {Record<string, string | undefined>} */
  const platforms = { "elf 62": "linux-amd64", "elf 183": "linux-arm64", "macho 7": "darwin-amd64", "macho 12": "darwin-arm64" };
  const magic = head.toString("hex", 0, 4);
  if (magic === "7f454c46") return platforms[`elf ${head.readUInt16LE(18)}`];
  return magic === "cffaedfe" ? platforms[`macho ${head[4]}`] : undefined;
}

/** The same as Go's os.UserCacheDir. */
function cacheFolder() {
  if (process.platform === "darwin") return join(homedir(), "Library", "Caches");
  return process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
}

/**
 * Hashes all that goes into the binary.
 * @param {string} root
 */
function sourceVersion(root) {
  const hash = createHash("sha256").update(PLATFORM);
  /** @param {string} folder */
  const add = (folder) => {
    for (const entry of fs.readdirSync(join(root, folder), { withFileTypes: true }).toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      const name = join(folder, entry.name);
      if (entry.isDirectory()) {
        if (!/^(\.|(node_modules|testdata|e2e)$)/.test(entry.name)) add(name);
      } else if (/(?<!_test)\.go$|^go\.(mod|sum)$|^definitions\.json$/.test(entry.name)) {
        hash.update(`\0${name}\0`).update(fs.readFileSync(join(root, name)));
      }
    }
  };
  add("");
  return hash.digest("hex").slice(0, 16);
}

/**
 * @param {string} root
 * @param {string} path
 */
async function build(root, path) {
  fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const partial = `${path}.${randomUUID()}`; // a gateway and a command may build at once
  const env = { ...process.env, CGO_ENABLED: "0", GOOS: "", GOARCH: "", GOWORK: "off" };
  const args = ["build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", partial, "./cmd/openclaw-slop"];
  try {
    await promisify(execFile)("go", args, { cwd: root, env, timeout: BUILD_MS });
  } catch (/** @type {any} */ failure) {
    fs.rmSync(partial, { force: true });
    const message =
      failure.code === "ENOENT"
        ? "the plugin has no binary, and there is no go on PATH to build one. Install Go 1.26 or later (https://go.dev/dl) and run " +
          `\`openclaw slop doctor\` in a shell, or install the package that ends in -${PLATFORM}.tgz, which needs no Go`
        : `go could not build the plugin's binary: ${failure.stderr?.trim().slice(-2000) || failure.message}`;
    // oxlint-disable-next-line preserve-caught-error -- the sidecar would report a cause in place of this advice
    throw new Error(message);
  }
  fs.renameSync(partial, path);
}
