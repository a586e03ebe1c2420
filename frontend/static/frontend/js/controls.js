// Confirmations, copy buttons and menus. Every form works without them.
// It is not deferred, or a quick click on a slow connection would skip a confirmation.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", async (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Press Ctrl+C";
  }
});

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  if (event.key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// This comes once the page is parsed, and unlike DOMContentLoaded waits for no other script.
document.addEventListener(
  "readystatechange",
  () => {
    // Reloading a page that shows a new secret would otherwise submit its form, and make another.
    if (document.getElementById("secret")) history.replaceState(null, "", location.href);

    // A button that needs at least one of a group of boxes to be ticked.
    for (const button of document.querySelectorAll("[data-needs]")) {
      const ticked = `[name="${button.dataset.needs}"]:checked`;
      const update = () => (button.disabled = !button.form.querySelector(ticked));
      button.form.addEventListener("change", update);
      update();
    }
  },
  { once: true },
);
