// The workflows that the tests run on the real server.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { START, StateGraph, interrupt } from "@langchain/langgraph";
import { z } from "zod";

// The server runs below two launchers, and a restart must signal it alone.
writeFileSync(process.env.PID_FILE!, String(process.pid));

const State = z.object({
  topic: z.string().describe("what to work on"),
  count: z.number().optional(),
  left: z.any().optional(),
  right: z.any().optional(),
  outcome: z.any().optional(),
});

const single = (node: (state: any, config: any) => unknown) =>
  new StateGraph(State).addNode("work", node).addEdge(START, "work");

// A decision before the gate, which the resumed run repeats, and an update after "terminal".
export const review = new StateGraph(State)
  .addNode("draft", ({ topic }, { writer }) => {
    writer?.({ phase: "draft", event: "finished", ticket_id: "T-1", summary: `Drafted ${topic}` });
    return { count: 1 };
  })
  .addNode("gate", ({ topic }, { writer }) => {
    writer?.({ kind: "decision", title: "plan", summary: "Going with plan B" });
    return { left: interrupt({ prompt: `Publish ${topic}?` }) };
  })
  .addNode("publish", ({ topic, left }, { writer }) => {
    writer?.({ kind: "terminal", title: "published", summary: "It is out" });
    return { outcome: `${topic}: ${left.decision}` };
  })
  .addEdge(START, "draft")
  .addEdge("draft", "gate")
  .addEdge("gate", "publish")
  .compile();

export const pair = new StateGraph(State)
  .addNode("first", () => ({ left: interrupt("Left?") }))
  .addNode("second", () => ({ right: interrupt("Right?") }))
  .addEdge(START, "first")
  .addEdge(START, "second")
  .compile();

const inner = single((_, { writer }) => {
  writer?.({ kind: "decision", title: "inner", summary: "From the subgraph" });
  return { outcome: interrupt("Inside?") };
}).compile();

export const nested = new StateGraph(State).addNode("inner", inner).addEdge(START, "inner").compile();

export const twice = single(() => ({ left: interrupt("First?"), right: interrupt("Second?") })).compile();

export const breakpoint = single(() => ({ outcome: "passed" })).compile({ interruptBefore: ["work"] });

export const broken = single(({ topic }) => {
  throw new Error(`cannot do ${topic}`);
}).compile();

// Waits until the file exists, logs beside it, and fails with any text that the file holds.
async function hold(file: string, { writer, signal }: any) {
  appendFileSync(`${file}.log`, "started\n");
  signal.addEventListener("abort", () => appendFileSync(`${file}.log`, "aborted\n"));
  writer?.({ kind: "status", title: "holding" });
  while (!existsSync(file)) await sleep(50, undefined, { signal });
  const fault = readFileSync(file, "utf8");
  if (fault) throw new Error(fault);
  return { outcome: "released" };
}

export const held = single(({ topic }, config) => hold(topic, config)).compile();

export const release = new StateGraph(State)
  .addNode("build", ({ topic }, config) => hold(topic, config))
  .addNode("gate", () => ({ right: interrupt("Ship it?") }))
  .addNode("ship", ({ left }, config) => hold(left, config))
  .addEdge(START, "build")
  .addEdge("build", "gate")
  .addEdge("gate", "ship")
  .compile();

// Reports its end twice: to the URL in `left`, and on the stream.
export const caller = single(async ({ topic, left }, config) => {
  await hold(topic, config);
  const event = { kind: "terminal", flow_id: config.metadata.openclaw_flow_id, title: "shipped" };
  const { status } = await fetch(left, {
    method: "POST",
    headers: { authorization: `Bearer ${process.env.CALLBACK_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify({ ...event, summary: "by callback" }),
  });
  config.writer?.({ ...event, summary: "by stream" });
  return { outcome: `callback answered ${status}` };
}).compile();

export const flood = single(({ count }, { writer }) => {
  for (let i = 1; i <= count; i++) writer?.({ kind: "status", title: `event ${i}` });
  return { outcome: "x".repeat(70_000) };
}).compile();
