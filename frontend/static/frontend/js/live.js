// The socket says what changed, and each [data-live] element fetches itself again. Everything is
// refetched on connecting and now and then, so a missed announcement costs only time.
(() => {
  const path = document.body.dataset.socket;
  if (!path || !document.querySelector("[data-live]")) return;

  const BATCH_MS = 500;
  const SAFETY_NET_MS = 15000;
  const offline = document.getElementById("offline");
  const stale = new Set();
  let failures = 0;
  let pressing = false;

  function markStale(topic) {
    for (const element of document.querySelectorAll("[data-live]")) {
      if (!topic || element.dataset.live.split(" ").includes(topic)) stale.add(element.id);
    }
  }

  // Replacing an element now would swallow a click or wipe what is being typed.
  const isInUse = (element) => pressing || element.matches(":has(input:focus)");

  // An element that is loading stays marked: its reply may predate the latest change.
  function refetch() {
    for (const id of document.hidden ? [] : stale) {
      const element = document.getElementById(id);
      if (element && (element.matches(".htmx-request, .htmx-settling") || isInUse(element))) continue;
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

  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    // After a sign-out, the reply is the sign-in page, which lacks the element.
    const source = detail.target.dataset.source ?? location.pathname;
    if (new URL(detail.xhr.responseURL).pathname !== source) detail.shouldSwap = false;
    if (detail.target.dataset.live && isInUse(detail.target)) {
      detail.shouldSwap = false;
      stale.add(detail.target.id);
    }
  });
  document.addEventListener("pointerdown", () => (pressing = true));
  for (const end of ["pointerup", "pointercancel", "contextmenu"]) {
    document.addEventListener(end, () => setTimeout(() => (pressing = false), 100));
  }

  connect();
  setInterval(refetch, BATCH_MS);
  setInterval(markStale, SAFETY_NET_MS);
})();
