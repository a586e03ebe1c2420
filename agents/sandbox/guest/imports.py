"""Finds the allowed packages by name, so that the folders around them can stay unreadable."""

from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from typing import Any


class PackageFinder:
    def __init__(self, origins: dict[str, str]) -> None:
        self._origins = origins

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        origin = self._origins.get(name)
        return spec_from_file_location(name, origin) if origin else None
