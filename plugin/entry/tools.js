// The five tools, as the host wants them.
import { readFileSync } from "node:fs";
import { messageOf } from "./shared.js";
import { Sidecar } from "./sidecar.js";
import { mayBeAdmitted, noteFacts, turnOf } from "./turn.js";

/** @type {{name: string, label: string, description: string, parameters: any}[]} */
export const definitions = JSON.parse(readFileSync(new URL("../../tools/definitions.json", import.meta.url), "utf8"));

/** @param {any} api */
export function registerTools(api) {
  for (const definition of definitions) {
    const factory = (/** @type {any} */ ctx) => {
      const facts = noteFacts(ctx);
      if (!mayBeAdmitted(facts, api.pluginConfig?.allowSenders ?? [])) return null;
      return {
        ...definition,
        catalogMode: "direct-only",
        prepareArguments: (/** @type {unknown} */ args) => pastValidation(definition.parameters, args),
        /** @type {(callId: string, args: unknown, signal?: AbortSignal) => Promise<unknown>} */
        execute: async (callId, args, signal) => {
          try {
            return await Sidecar.of(api).call("call", { turn: await turnOf(facts), callId, tool: definition.name, arguments: args }, signal);
          } catch (error) {
            return { content: [{ type: "text", text: messageOf(error) }], details: { ok: false } };
          }
        },
      };
    };
    api.registerTool(factory, { name: definition.name });
  }
}

/**
 * The host would refuse a malformed call and echo it, which models then copy.
 * Wrapped in a call that is valid, it reaches the sidecar, which repairs or explains it.
 * @param {any} schema
 * @param {unknown} args
 */
function pastValidation(schema, args) {
  if (conforms(schema, args)) return args;
  const blanks = (schema.required ?? []).map((/** @type {string} */ key) => [key, schema.properties[key].type === "array" ? [] : ""]);
  return { ...Object.fromEntries(blanks), as_written: args ?? {} };
}

/**
 * @param {any} schema
 * @param {any} value
 * @returns {boolean}
 */
function conforms(schema, value) {
  switch (schema.type) {
    case "integer":
      return Number.isInteger(value);
    case "array":
      return Array.isArray(value) && value.every((item) => conforms(schema.items, item));
    case "object":
      return (
        typeof value === "object" && value !== null && !Array.isArray(value) &&
        Object.entries(schema.properties ?? {}).every(([key, inner]) => (key in value ? conforms(inner, value[key]) : !schema.required?.includes(key)))
      );
    default:
      return typeof value === schema.type;
  }
}
