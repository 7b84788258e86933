// The least of a SLOP extension: it announces tabs, and relays for those whose relay is open.
import settings from "./settings.json" with { type: "json" }; // written by the test

const tabs = new Map();
let socket;

function send(frame) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(frame));
}

function announce({ port }, providerKey) {
  const { id, title } = port.sender.tab;
  const provider = { id: providerKey, name: title, transport: "postmessage" };
  send({ type: "provider-available", tabId: id, providerKey, provider });
}

function hear({ type, providerKey, message }) {
  const tab = tabs.get(providerKey);
  if (!tab) return;
  if (type === "relay-open") tab.open = true;
  if (type === "relay-close") tab.open = false;
  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a port has no origin
  if (type === "slop-relay") tab.port.postMessage(message);
}

function dial() {
  socket = new WebSocket(settings.bridge, ["slop.bearer", settings.token]);
  socket.addEventListener("open", () => tabs.forEach(announce));
  socket.addEventListener("message", (event) => hear(JSON.parse(event.data)));
  socket.addEventListener("close", () => setTimeout(dial, 200));
}

chrome.runtime.onConnect.addListener((port) => {
  const tabId = port.sender.tab.id;
  const providerKey = `tab-${tabId}-postmessage-0`;
  const tab = { port, open: false };
  tabs.set(providerKey, tab);
  announce(tab, providerKey);
  port.onMessage.addListener((message) => {
    if (tab.open) send({ type: "slop-relay", providerKey, message });
  });
  port.onDisconnect.addListener(() => {
    if (tabs.get(providerKey) !== tab) return;
    tabs.delete(providerKey);
    send({ type: "provider-unavailable", tabId, providerKey });
  });
});

// A page that was opened any earlier would get no content script.
chrome.runtime.onInstalled.addListener(() => chrome.tabs.create({ url: settings.page }));

// The browser stops a worker that calls none of its functions for 30 s.
setInterval(() => chrome.runtime.getPlatformInfo(), 5000);

dial();
