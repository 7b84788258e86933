// The benchmark's npm packages, which live in the user's cache and not in the checkout.
import { createRequire } from "node:module";

/** @param {string} name of a package in the folder that `task bench` names in BENCH_MODULES */
export const requireCached = (name) => createRequire(`${process.env.BENCH_MODULES}/`)(name);
