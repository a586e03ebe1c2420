"""CodeMirror comes as modules, so `vendor` bundles it into one script."""

import json
import subprocess
import tempfile
from pathlib import Path

from config.errors import CommandFailed

BUNDLER = "esbuild@0.28.2"
# Every package in the bundle, indirect ones too, with its version and the names that pages use.
PACKAGES = {
    "@codemirror/autocomplete": ("6.20.4", "autocompletion closeBrackets closeBracketsKeymap"),
    "@codemirror/commands": (
        "6.11.2",
        "defaultKeymap history historyKeymap indentLess indentMore selectAll",
    ),
    "@codemirror/lang-python": ("6.2.1", "python pythonLanguage"),
    "@codemirror/language": (
        "6.13.1",
        "bracketMatching indentOnInput indentUnit syntaxHighlighting syntaxTree",
    ),
    "@codemirror/lint": ("6.9.8", "lintGutter linter"),
    "@codemirror/search": ("6.7.3", "searchKeymap"),
    "@codemirror/state": ("6.7.6", "EditorState"),
    "@codemirror/streamparser": ("6.0.0", ""),
    "@codemirror/view": (
        "6.44.3",
        "EditorView highlightActiveLine highlightSpecialChars keymap lineNumbers",
    ),
    "@lezer/common": ("1.5.7", ""),
    "@lezer/highlight": ("1.2.5", "classHighlighter"),
    "@lezer/lr": ("1.4.14", ""),
    "@lezer/python": ("1.1.21", ""),
    "@marijn/find-cluster-break": ("1.0.4", ""),
    "crelt": ("1.0.7", ""),
    "style-mod": ("4.1.5", ""),
    "w3c-keyname": ("2.2.8", ""),
}


def bundle_codemirror(npm: str) -> dict[str, bytes]:
    """The script and its packages' licences, by file name."""
    pins = {name: f"{name}@{version}" for name, (version, _) in PACKAGES.items()}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "package.json").write_text("{}")
        options = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"]
        _run(folder, npm, "install", *options, BUNDLER, *pins.values())
        exports = (
            f'export {{{", ".join(names.split())}}} from "{name}";'
            for name, (_, names) in PACKAGES.items()
            if names
        )
        (folder / "entry.js").write_text("\n".join(exports))
        options = ["--bundle", "--minify", "--global-name=CodeMirror", "--metafile=meta.json"]
        _run(folder, "node_modules/.bin/esbuild", "entry.js", *options, "--outfile=bundle.js")
        _require_pinned(json.loads((folder / "meta.json").read_text())["inputs"])
        licences = (
            f"{pin}\n\n".encode() + (folder / "node_modules" / name / "LICENSE").read_bytes()
            for name, pin in pins.items()
        )
        script = (folder / "bundle.js").read_bytes()
        return {"codemirror.min.js": script, "LICENSE": b"\n\n".join(licences)}


def _require_pinned(sources: dict[str, object]) -> None:
    folders = tuple(f"node_modules/{name}/" for name in PACKAGES)
    for source in sources.keys() - {"entry.js"}:
        if not source.startswith(folders) or source.count("node_modules/") > 1:
            raise CommandFailed(f"The bundle takes in {source}, whose package is not pinned.")


def _run(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise CommandFailed(f"Could not bundle CodeMirror:\n{done.stderr.strip()}")
