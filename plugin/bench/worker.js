// Runs one trial, given as JSON, and sends the parent its figures.
import { stage } from "./stage.js";
import { TRIALS } from "./trials.js";

const { plugin, trial, options } = JSON.parse(process.argv[2]);
const staged = await stage(plugin, options);
const figures = await TRIALS[trial](staged, options);
await staged.host.stop();
process.send?.(figures, () => process.exit());
