// Where the sidecar's program is.
import { fileURLToPath } from "node:url";

/** @returns {Promise<string>} the path of an executable openclaw-slop */
export async function findBinary() {
  return fileURLToPath(new URL("../../bin/openclaw-slop", import.meta.url));
}
