// The apps' process, apart from the plugin's so that its time and memory are not counted.
// It takes a spec as JSON, and orders on a socket of its own, since a plugin may own its stdio.
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { App } from "./app.js";
import { controlPath, idsOf } from "./control.js";
import { times } from "./shapes.js";
import { TRANSPORTS } from "./transports.js";

/** @type {import("./control.js").Spec} */
const spec = JSON.parse(process.argv[2]);
const apps = await Promise.all(
  idsOf(spec).map(async (id) => {
    const app = new App(id, spec);
    await TRANSPORTS[spec.transport ?? "unix"](id, app, spec.bridgePort);
    return app;
  }),
);

const [app] = apps;
let burst = () => {};

/** @type {Record<string, (...args: any[]) => unknown>} Orders go to the first app. */
const orders = {
  targets: () => app.targets(),
  actions: () => app.actions,
  patch: (marker) => app.prepare([[...app.edit(), ...app.mark(marker)]])(),
  prepare(/** @type {"edit" | "churn"} */ kind, count, marker) {
    burst = app.prepare([...times(count, () => app[kind]()), app.mark(marker)]);
  },
  fire: () => burst(),
};

createServer((socket) => {
  createInterface({ input: socket }).on("line", (line) => {
    const [order, ...args] = JSON.parse(line);
    socket.write(`${JSON.stringify(orders[order](...args) ?? null)}\n`);
  });
}).listen(controlPath());
process.on("disconnect", () => process.exit()).send?.("ready");
