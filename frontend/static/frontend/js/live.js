// The socket says what changed, and each [data-live] element fetches itself again. Everything is
// refetched on connecting and now and then, so a missed announcement costs only time.
(() => {
  const path = document.body.dataset.socket;
  if (!path || !document.querySelector("[data-live]")) return;

  const BATCH_MS = 250;
  const SAFETY_NET_MS = 15000;
  const offline = document.getElementById("offline");
  const stale = new Set();
  let failures = 0;

  function markStale(topic) {
    for (const element of document.querySelectorAll("[data-live]")) {
      if (!topic || element.dataset.live.split(" ").includes(topic)) stale.add(element.id);
    }
  }

  // An element that is loading stays marked: its reply may predate the latest change.
  function refetch() {
    for (const id of stale) {
      const element = document.getElementById(id);
      if (element?.matches(".htmx-request, .htmx-settling")) continue;
      stale.delete(id);
      if (element?.dataset.live) htmx.trigger(element, "stale");
    }
  }

  function connect() {
    const socket = new WebSocket(location.origin.replace("http", "ws") + path);
    socket.onopen = () => {
      failures = 0;
      offline.hidden = true;
      markStale();
    };
    socket.onmessage = (event) => {
      const { topic, id, done } = JSON.parse(event.data);
      if (topic !== "progress") return markStale(topic);
      for (const bar of document.querySelectorAll("[data-progress]")) {
        if (bar.dataset.progress === id) bar.value = done;
      }
    };
    socket.onclose = () => {
      failures += 1;
      offline.hidden = failures < 3;
      markStale();
      setTimeout(connect, Math.min(500 * failures, 5000));
    };
  }

  // After a sign-out, the reply is the sign-in page, which lacks the element.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (new URL(detail.xhr.responseURL).pathname === location.pathname) return;
    detail.shouldSwap = false;
  });

  connect();
  setInterval(refetch, BATCH_MS);
  setInterval(() => document.hidden || markStale(), SAFETY_NET_MS);
})();
