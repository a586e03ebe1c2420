// Adds the trading sections and executors' schemas to a strategy, and guards unsaved text.
(() => {
  const area = document.getElementById("id_instructions");
  const tools = document.getElementById("insertions");
  const headingOf = (title) => new RegExp(String.raw`^#{1,6} *${title}.*\n?(<!--.*-->\n)?`, "im");
  let submitting = false;

  function addMissingSections() {
    for (const section of tools.dataset.outline.split(/^(?=## )/m)) {
      if (headingOf(section.match(/## (.*)/)[1]).test(area.value)) continue;
      area.value = `${area.value.trimEnd()}\n\n${section.trimEnd()}\n`;
    }
  }

  tools.hidden = false;
  tools.addEventListener("click", ({ target }) => {
    if (!target.matches("button")) return;
    addMissingSections();
    const heading = area.value.match(headingOf("Executor config"));
    const place = heading.index + heading[0].length;
    const text = target.dataset.snippet ?? "";
    area.setRangeText(text && !heading[0].endsWith("\n") ? `\n${text}` : text, place, place, "end");
    area.focus();
  });
  addEventListener("submit", () => (submitting = true));
  addEventListener("beforeunload", (event) => {
    const unsaved = area.value !== area.defaultValue || "unsaved" in area.form.dataset;
    if (unsaved && !submitting) event.preventDefault();
  });
})();
