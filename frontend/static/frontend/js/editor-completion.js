// Completes the agent API and the indicators. `words` is what frontend/completions.py gives.
window.completeAgentCode = (words, context) => {
  const line = context.state.doc.lineAt(context.pos);
  const before = line.text.slice(0, context.pos - line.from);
  const typed = before.match(/\w*$/)[0];
  const lead = before.slice(0, before.length - typed.length);
  const offer = (options, type) => ({
    from: context.pos - typed.length,
    options: options.map((each) => ({ type, ...(each.label ? each : { label: each }) })),
    validFor: /^\w*$/,
  });

  const node = CodeMirror.syntaxTree(context.state).resolveInner(context.pos, -1);
  if (node.name === "Comment") return null;
  if (/params(["']\])?(\[|\.get\()["']$/.test(lead)) {
    const fields = document.querySelectorAll('[name^="param-"]');
    return offer([...fields].map(({ name }) => name.slice("param-".length)), "property");
  }
  const argument = lead.match(/(\w+)(?:\[|\.get\()["']$/)?.[1];
  if (argument) return Object.hasOwn(words.keys, argument) ? offer(words.keys[argument], "property") : null;
  if (/["']action["']\s*:\s*["']$/.test(lead)) return offer(words.actions, "enum");
  if (/(\{|\{.*,|^\s)\s*["']$/.test(lead) && node.parent?.name !== "ExpressionStatement") {
    return offer(words.signalKeys, "property");
  }
  if (/String/.test(node.name)) return null;
  if (/^\s+def\s+$/.test(lead)) {
    // Unfiltered, they come before the half-typed name, which Python's own source offers.
    const fitting = words.methods.filter((each) => (each.label ?? each).startsWith(typed));
    return { ...offer(fitting, "method"), filter: false, validFor: undefined };
  }
  if (/^\s*(from|import)\s+$/.test(lead)) return offer(Object.keys(words.modules), "namespace");
  const named = lead.match(/(\w+)(?:\.|\s+import\s.*)$/)?.[1];
  if (named) return Object.hasOwn(words.modules, named) ? offer(words.modules[named], "function") : null;
  if (/(\.|\b(def|class|as)\s+)$/.test(lead) || !(/^[a-z]/i.test(typed) || context.explicit)) return null;
  const importable = ([module, functions]) => functions.map((each) => ({ ...each, module, apply: applyWithImport }));
  return offer(Object.entries(words.modules).flatMap(importable), "function");

  function applyWithImport(view, { label, module }, from, to) {
    const code = view.state.doc.toString();
    const imports = code.match(new RegExp(String.raw`^\s*from ${module} import\s*(\([^)]*\)|.*)`, "gm")) ?? [];
    const isKnown = new RegExp(`\\*|\\b${label}\\b`).test(imports.join()) || code.includes(`def ${label}(`);
    const changes = [{ from, to, insert: label }];
    // After a docstring, comments and any __future__ import, which must come first.
    const top = code.match(/^(?:#.*\n|\n|("""|''')[^]*?\1\n|from __future__.*\n)*/)[0].length;
    const insert = isKnown || top > from ? "" : `from ${module} import ${label}\n`;
    if (insert) changes.unshift({ from: top, insert });
    const anchor = from + insert.length + label.length;
    view.dispatch({ changes, selection: { anchor }, userEvent: "input.complete" });
  }
};
