// A SLOP provider in a page: a count, and actions that show how the page is treated.
const loads = Number(sessionStorage.getItem("loads")) + 1;
sessionStorage.setItem("loads", loads);

const properties = { count: 0, loads };
const subscriptions = new Set();
let version = 1;

const send = (message) => window.postMessage({ slop: true, message }, location.origin);

const actions = {
  add({ amount }) {
    properties.count += amount;
    version++;
    const ops = [{ op: "replace", path: "/properties/count", value: properties.count }];
    for (const subscription of subscriptions) send({ type: "patch", subscription, version, ops });
  },
  // It never answers, so the call is in flight when the page goes.
  reload: () => new Promise(() => location.reload()),
  // It offers the right token, so that only its Origin can keep it out.
  knock: ({ url, token }) =>
    new Promise((resolve) => {
      const socket = new WebSocket(url, ["slop.bearer", token]);
      socket.addEventListener("open", () => resolve({ door: "opened" }));
      socket.addEventListener("error", () => resolve({ door: "refused" }));
    }),
};

const takes = (fields) => ({ type: "object", properties: fields });
const affordances = [
  { action: "add", params: takes({ amount: { type: "number" } }) },
  { action: "reload" },
  { action: "knock", params: takes({ url: { type: "string" }, token: { type: "string" } }) },
];

window.addEventListener("message", async ({ data }) => {
  const { type, id, action, params } = data.message;
  if (type === "connect") {
    const capabilities = ["state", "patches", "affordances"];
    send({ type: "hello", provider: { id: "tally", name: document.title, slop_version: "0.1", capabilities } });
  }
  if (type === "subscribe") subscriptions.add(id);
  if (type === "unsubscribe") subscriptions.delete(id);
  if (type === "subscribe" || type === "query") {
    send({ type: "snapshot", id, version, tree: { id: "tally", type: "root", properties, affordances } });
  }
  if (type === "invoke") send({ type: "result", id, status: "ok", data: await actions[action](params) });
});
