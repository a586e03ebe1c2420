// CodeMirror over each <textarea data-editor>, which stays in its form and holds the same text.
(() => {
  const cm = CodeMirror;
  const addresses = document.currentScript.dataset;
  const INDENT = "    ";
  let words;
  let tabIsDown = false;

  async function complete(context) {
    words ??= fetch(addresses.completions).then((reply) => reply.json()).catch(() => (words = null));
    const known = await words;
    return known && completeAgentCode(known, context);
  }

  // The server's Python does the parsing, so that what is marked is what would fail.
  async function findProblems(doc, form) {
    const token = form.elements.csrfmiddlewaretoken.value;
    const body = new URLSearchParams({ code: doc.toString(), csrfmiddlewaretoken: token });
    const { problems } = await (await fetch(addresses.check, { method: "POST", body })).json();
    return problems.map(({ message, severity, line, column }) => {
      const { from, to, number } = doc.line(Math.min(line, doc.lines));
      return { message, severity, number, from: Math.max(from, Math.min(from + column - 1, to - 1)), to };
    });
  }

  function syntaxMarks(form, status) {
    const lint = async ({ state }) => {
      const problems = await findProblems(state.doc, form).catch(() => []);
      const [first] = problems;
      status.textContent = first ? `Line ${first.number}: ${first.message}` : "";
      status.classList.toggle("warning", first?.severity === "warning");
      return problems;
    };
    return [cm.linter(lint, { delay: 500 }), cm.lintGutter()];
  }

  // Tab leaves after Escape, and for someone who is only tabbing through the page.
  function tabKey() {
    let leaves = false;
    const insert = (view) => {
      if (!view.state.selection.main.empty) return cm.indentMore(view);
      view.dispatch(view.state.replaceSelection(INDENT), { scrollIntoView: true, userEvent: "input" });
      return true;
    };
    return [
      cm.EditorView.domEventObservers({
        keydown: ({ key }) => ["Tab", "Shift"].includes(key) || (leaves = key === "Escape"),
        pointerup: () => (leaves = false),
        input: () => (leaves = false),
        focus: () => (leaves = tabIsDown),
      }),
      cm.keymap.of([
        { key: "Tab", run: (view) => !leaves && insert(view), shift: (view) => !leaves && cm.indentLess(view) },
      ]),
    ];
  }

  document.addEventListener("keydown", ({ key }) => (tabIsDown = key === "Tab"), true);
  for (const end of ["keyup", "pointerdown"]) document.addEventListener(end, () => (tabIsDown = false), true);

  function mount(textarea) {
    const { id, form, readOnly } = textarea;
    const status = Object.assign(document.createElement("p"), { className: "editor-problem", role: "status" });
    const editing = () => [
      cm.history(),
      cm.closeBrackets(),
      cm.indentOnInput(),
      cm.autocompletion(),
      cm.pythonLanguage.data.of({ autocomplete: complete }),
      tabKey(),
      syntaxMarks(form, status),
    ];
    const view = new cm.EditorView({
      doc: textarea.value,
      extensions: [
        cm.lineNumbers(),
        readOnly ? cm.EditorState.readOnly.of(true) : editing(),
        cm.python(),
        cm.syntaxHighlighting(cm.classHighlighter),
        cm.indentUnit.of(INDENT),
        cm.bracketMatching(),
        cm.highlightActiveLine(),
        cm.highlightSpecialChars(),
        cm.keymap.of([...cm.closeBracketsKeymap, ...cm.defaultKeymap, ...cm.searchKeymap, ...cm.historyKeymap]),
        cm.EditorView.contentAttributes.of({
          id,
          tabindex: 0,
          "aria-label": textarea.labels[0]?.textContent ?? "Code",
          "aria-describedby": textarea.getAttribute("aria-describedby") ?? "",
        }),
        cm.EditorView.updateListener.of(({ docChanged, state }) => {
          if (!docChanged) return;
          textarea.value = state.doc.toString();
          textarea.dispatchEvent(new Event("input", { bubbles: true }));
        }),
      ],
    });
    const hadFocus = document.activeElement === textarea;
    textarea.labels[0]?.addEventListener("click", () => view.focus());
    textarea.removeAttribute("id");
    Object.assign(textarea, { hidden: true, required: false }).after(view.dom, status);
    if (hadFocus) view.focus();
    offerCopy(document.querySelector(`[data-copy-code="${id}"]`), view);
    if (readOnly) return;
    keepDraft(textarea, view, `draft ${location.pathname}${id === "code" ? "" : `#${id}`}`);
    guard(textarea);
  }

  function offerCopy(button, view) {
    if (!button) return;
    button.hidden = false;
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(view.state.doc.toString());
        button.textContent = "Copied";
      } catch {
        view.focus();
        cm.selectAll(view);
        button.textContent = "Press Ctrl+C";
      }
      setTimeout(() => (button.textContent = "Copy"), 2000);
    });
  }

  // A copy stays in the tab, in case saving ends at the sign-in page or an expired form.
  function keepDraft(textarea, view, key) {
    const draft = sessionStorage.getItem(key);
    textarea.addEventListener("input", () => sessionStorage.setItem(key, textarea.value));
    // What a fork or a new item was saved from was drafted at another address.
    for (const [name, text] of Object.entries(sessionStorage)) {
      const isSaved = text === textarea.value && !("unsaved" in textarea.form.dataset);
      if (isSaved && name.startsWith("draft ")) sessionStorage.removeItem(name);
    }
    if (draft === null || draft === textarea.value) return;
    const offer = Object.assign(document.createElement("p"), { className: "notice warning" });
    const button = Object.assign(document.createElement("button"), { type: "button", className: "small" });
    button.textContent = "Restore them";
    button.addEventListener("click", () => {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: draft } });
      offer.remove();
    });
    offer.append("This tab holds edits that were never saved. ", button);
    textarea.before(offer);
  }

  function guard(textarea) {
    const { form } = textarea;
    let submitting = false;
    document.addEventListener("keydown", (event) => {
      if (event.key?.toLowerCase() !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (!event.repeat) form.requestSubmit(form.querySelector("[data-save]"));
    });
    addEventListener("submit", (event) => (submitting = event.target === form && !event.defaultPrevented));
    addEventListener("pageshow", () => (submitting = false));
    addEventListener("beforeunload", (event) => {
      const unsaved = textarea.value !== textarea.defaultValue || "unsaved" in form.dataset;
      if (unsaved && !submitting) event.preventDefault();
    });
  }

  document.querySelectorAll("textarea[data-editor]").forEach(mount);
})();
