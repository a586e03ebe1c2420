"""The shelf of the `backtest` command: the files beside the agent's own."""

import ast
import tokenize
from pathlib import Path

from agents.library.gathering import Library, NotOnShelf, Source, gather
from agents.library.needs import parsed
from agents.sandbox.guest.wire import INDICATORS_MODULE


def library_beside(path: Path, code: str) -> Library:
    return gather(Source(path.stem, code, path.name), Folder(path.parent))


class Folder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def indicator_names(self) -> list[str]:
        names = (path.stem for path in (self._folder / INDICATORS_MODULE).glob("*.py"))
        return [name for name in names if name.isidentifier() and not name.startswith("_")]

    def indicator(self, name: str) -> Source:
        path = self._folder / INDICATORS_MODULE / f"{name}.py"
        return Source(name, _read(path, f"the indicator {name}"))

    def agent(self, reference: str) -> Source:
        # The code chooses the name, and must get no other file into the sandbox by it.
        name = reference.removesuffix(".py")
        if not name.isprintable() or Path(name).name != name:
            raise NotOnShelf(f"Name an agent's file in the same folder, not {reference[:100]!r}.")
        path = self._folder / f"{name}.py"
        code = _read(path, f"the agent {name}")
        body = parsed(code).body
        if not any(isinstance(each, ast.ClassDef) and each.name == "Agent" for each in body):
            raise NotOnShelf(f"{path} must be valid Python that defines a class named Agent.")
        return Source(name, code, path.name)


def _read(path: Path, what: str) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except OSError as error:
        raise NotOnShelf(f"Cannot read {what} from {path}: {error.strerror}.") from None
    except (SyntaxError, UnicodeError):
        raise NotOnShelf(f"Cannot read {what} from {path}: save it as UTF-8 text.") from None
