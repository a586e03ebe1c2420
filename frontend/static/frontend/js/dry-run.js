// Sends the workbench's form as it stands, and shows the result beside the editor.
(() => {
  const button = document.querySelector("[data-dry-run]");
  if (!button) return;
  const panel = document.getElementById("dry-run");
  const { form } = button;
  const typedParameters = () => String([...new FormData(form)].filter(([name]) => name.startsWith("param")));

  async function run() {
    const sent = typedParameters();
    const reply = await fetch(button.dataset.dryRun, { method: "POST", body: new FormData(form) });
    const parts = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!parts.getElementById("dry-run-result")) throw new Error("not a result");
    // The code may declare other parameters now, but what was typed meanwhile must stay.
    const fields = sent === typedParameters() ? ["parameters", "other-parameters"] : [];
    for (const id of ["dry-run-result", ...fields]) document.getElementById(id).replaceWith(parts.getElementById(id));
    for (const output of panel.querySelectorAll('[aria-label="Output"]')) output.scrollTop = output.scrollHeight;
  }

  function sayThatItFailed() {
    const notice = Object.assign(document.createElement("p"), { className: "notice error", role: "alert" });
    notice.textContent = "The server gave no result. Check the connection, and that you are still signed in.";
    document.getElementById("dry-run-result").replaceChildren(notice);
  }

  button.hidden = false;
  button.addEventListener("click", async () => {
    if (panel.ariaBusy === "true") return;
    Object.assign(panel, { hidden: false, ariaBusy: "true" });
    button.lastChild.textContent = "Running…";
    await run().catch(sayThatItFailed);
    panel.ariaBusy = "false";
    button.lastChild.textContent = "Dry run";
    if (panel.getBoundingClientRect().top > innerHeight - 100) panel.scrollIntoView({ block: "nearest" });
  });
  panel.querySelector("header button").addEventListener("click", () => {
    panel.hidden = true;
    button.focus();
  });
  document.addEventListener(
    "keydown",
    (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      event.stopPropagation();
      button.click();
    },
    true,
  );
})();
