"""`strategy.md`: YAML front matter, and then the instructions."""

import re
from typing import Any

import yaml

from accounts.errors import Invalid
from agents.playbooks.config import Config
from agents.playbooks.models import StrategyVersion

MAX_BYTES = 200_000
_MAX_FRONT_MATTER = 30_000
_MAX_DEPTH = 5
_PARTS = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
# They say where a file came from, and change nothing.
_PROVENANCE = ("id", "version", "created_at", "created_by")


def exported(version: StrategyVersion) -> str:
    front = {name: getattr(version, name) for name in ("name", "description", "config")}
    text = yaml.safe_dump(front, sort_keys=False, allow_unicode=True)
    return f"---\n{text}---\n\n{version.instructions}\n"


def parsed(content: bytes) -> dict[str, Any]:
    """The arguments that make the strategy."""
    if len(content) > MAX_BYTES:
        raise Invalid("file", f"A strategy.md has at most {MAX_BYTES:,} bytes.")
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise Invalid("file", "Save it as UTF-8 text.") from None
    if (parts := _PARTS.fullmatch(text.lstrip())) is None:
        raise Invalid("file", "Begin it with front matter, between two lines of ---.")
    front = {key: value for key, value in _loaded(parts[1]).items() if key not in _PROVENANCE}
    made: dict[str, Any] = {"instructions": parts[2], "config": {}}
    for key in ("name", "description"):
        made[key] = front.pop(key, None) or ""
        if not isinstance(made[key], str):
            raise Invalid("file", f"{key} must be text. Put it in quotes.")
    for key, value in front.items():
        if key in ("config", "default_config") and isinstance(value, dict):
            made["config"] |= value
        elif key in (*Config.model_fields, "default_trading_context"):
            made["config"][key.removeprefix("default_")] = value
        elif value or key not in ("config", "default_config", "skills"):
            cause = "The front matter takes name, description and a config of keys and values"
            raise Invalid("file", f"{cause}, and not this {key!a:.60}.")
    return made


class _Loader(yaml.SafeLoader):
    """Dates stay text, so that every value is one of JSON's."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def _loaded(text: str) -> dict[Any, Any]:
    if len(text) > _MAX_FRONT_MATTER:
        raise Invalid("file", f"Front matter has at most {_MAX_FRONT_MATTER:,} characters.")
    try:
        _require_plain(text)
        front = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", at line {error.problem_mark.line + 2}" if error.problem_mark else ""
        raise Invalid("file", f"The front matter is not YAML{line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError):
        raise Invalid("file", "The front matter has a value that cannot be read.") from None
    if not isinstance(front, dict):
        raise Invalid("file", "The front matter needs keys and values, such as name: My grid.")
    return front


def _require_plain(text: str) -> None:
    """Before anything is built: a few aliases can stand for gigabytes."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None) or depth > _MAX_DEPTH:
            cause = f"no aliases or tags, and at most {_MAX_DEPTH} levels"
            raise Invalid("file", f"Use plain values in the front matter: {cause}.")
