// Line numbers, Tab, Ctrl+S and a warning before unsaved code is left behind.
(() => {
  const code = document.getElementById("code");
  const numbers = document.getElementById("line-numbers");
  const save = document.getElementById("save");
  let tabLeaves = false;
  let submitting = false;

  function numberLines() {
    numbers.textContent = code.value.split("\n").map((_, index) => index + 1).join("\n");
    numbers.scrollTop = code.scrollTop;
  }

  code.addEventListener("input", numberLines);
  code.addEventListener("scroll", () => (numbers.scrollTop = code.scrollTop));
  numberLines();
  if (!save) return;

  // A copy stays in the tab, in case saving ends at the sign-in page or an expired form.
  const draftKey = `draft ${location.pathname}`;
  const draft = sessionStorage.getItem(draftKey);
  const offer = document.getElementById("draft");
  offer.hidden = draft === null || draft === code.value;
  if (offer.hidden && !("unsaved" in code.form.dataset)) sessionStorage.removeItem(draftKey);
  code.addEventListener("input", () => sessionStorage.setItem(draftKey, code.value));
  offer.querySelector("button").addEventListener("click", () => {
    code.value = draft;
    offer.hidden = true;
    numberLines();
  });

  // Someone who is only tabbing through the page must not change the code.
  code.addEventListener("focus", () => (tabLeaves = true));
  code.addEventListener("click", () => (tabLeaves = false));
  code.addEventListener("keydown", (event) => {
    if (event.key !== "Tab") {
      tabLeaves = event.key === "Escape";
    } else if (!tabLeaves && !event.shiftKey && code.selectionStart === code.selectionEnd) {
      event.preventDefault();
      // Unlike setting the value, this keeps the undo history.
      document.execCommand("insertText", false, "    ");
    }
  });

  document.addEventListener("keydown", (event) => {
    if (event.key.toLowerCase() !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save.click();
  });

  code.form.addEventListener("submit", () => (submitting = true));
  addEventListener("beforeunload", (event) => {
    const unsaved = code.value !== code.defaultValue || "unsaved" in code.form.dataset;
    if (unsaved && !submitting) event.preventDefault();
  });
})();
