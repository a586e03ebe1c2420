"""Gives an agent the custom indicators and the other agents that came with its code."""

import builtins
import copy
import sys
from itertools import count
from types import ModuleType
from typing import Any

from agents.sandbox.guest import blame
from agents.sandbox.guest.wire import AGENTS_MODULE, INDICATORS_MODULE

_numbers = count()


class Scope:
    """One agent's imports. Each member has its own, so no two share an indicator's globals."""

    def __init__(self, library: dict[str, Any], context: dict[str, Any]) -> None:
        self._indicators = library.get("indicators", {})
        self._agents = library.get("agents", {})
        self._context = copy.deepcopy(context)
        self._loading: list[str] = []
        self._modules = {name: ModuleType(name) for name in (INDICATORS_MODULE, AGENTS_MODULE)}
        vars(self._modules[INDICATORS_MODULE]).update(
            __all__=list(self._indicators), __getattr__=self._indicator
        )
        vars(self._modules[AGENTS_MODULE]).update(load_agent=self._load_agent)
        self.builtins = {**vars(builtins), "__import__": self._import}

    def _import(self, name: str, *args: Any, **kwargs: Any) -> ModuleType:
        if name.startswith(f"{INDICATORS_MODULE}."):
            wanted = name.split(".")[1]
            raise ImportError(f"write `from {INDICATORS_MODULE} import {wanted}`")
        return self._modules.get(name) or builtins.__import__(name, *args, **kwargs)

    def _indicator(self, name: str) -> Any:
        if name not in self._indicators:
            raise AttributeError(f"there is no custom indicator named {name}")
        if name in self._loading:
            circle = " imports ".join([*self._loading, name])
            raise ImportError(f"indicators cannot import each other in a circle: {circle}")
        self._loading.append(name)
        try:
            file, code = f"{INDICATORS_MODULE}/{name}.py", self._indicators[name]["code"]
            function = getattr(self._run(code, file, f"the indicator {name}"), name, None)
        except AttributeError as error:
            # An import would take it to mean that the indicator does not exist, and drop its line.
            raise ImportError(f"AttributeError: {error}").with_traceback(
                error.__traceback__
            ) from None
        finally:
            self._loading.pop()
        if not callable(function):
            raise ImportError(f"the indicator {name} must define a function named {name}")
        setattr(self._modules[INDICATORS_MODULE], name, function)
        return function

    def _load_agent(self, reference: str, /, **params: Any) -> Any:
        from agents.sandbox.guest.member import Member

        if reference not in self._agents:
            raise LookupError(
                "write the agent's name in quotes inside the call, as in "
                f"load_agent({reference!r}), so that it can be found before the code runs"
            )
        found = self._agents[reference]
        name = found["name"]
        context = copy.deepcopy(self._context | {"params": found["params"]})
        context["params"].update(params)
        scope = Scope(found["library"], context)
        module = scope._run(found["code"], f"{name}.py", f"the agent {name}")
        if not callable(getattr(getattr(module, "Agent", None), "on_bar", None)):
            raise TypeError(f"the agent {name} must define a class named Agent, with on_bar")
        return Member(name, module.Agent(), context)

    def _run(self, code: str, file: str, owner: str) -> ModuleType:
        module = ModuleType(f"_library_{next(_numbers)}")
        sys.modules[module.__name__] = module
        vars(module)["__builtins__"] = self.builtins
        exec(blame.compiled(code, file, owner), vars(module))
        return module
