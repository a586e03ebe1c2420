// Runs before the first paint, so that a chosen theme never flashes. The default is the system's.
(() => {
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const announce = () => document.dispatchEvent(new Event("themechange"));
  const chosen = localStorage.getItem("theme");
  if (chosen) root.dataset.theme = chosen;

  systemIsDark.addEventListener("change", announce);
  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-toggle-theme]")) return;
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches;
    root.dataset.theme = isDark ? "light" : "dark";
    localStorage.setItem("theme", root.dataset.theme);
    announce();
  });
})();
