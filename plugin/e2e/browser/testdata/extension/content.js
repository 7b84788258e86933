const port = chrome.runtime.connect();

port.onMessage.addListener((message) => window.postMessage({ slop: true, inbound: true, message }, location.origin));

window.addEventListener("message", ({ data }) => {
  if (data.slop && !data.inbound) port.postMessage(data.message);
});
