import re

import pytest

from agents.checks import problems_in
from agents.models import Run
from agents.parameters import BadDeclaration, BadParameter, resolve
from tests.trading import Trader

TUNED = """class Agent:
    params = {
        "fast": {"default": 10, "min": 2, "max": 50, "help": "<i>Bars</i>"},
        "risk": {"default": 1, "step": 0.5},
        "side": {"default": "long", "choices": ("long", "short")},
        "trail": False,
        "weights": {"a": 1},
    }

    def initialize(self, context):
        self.context = context

    def on_bar(self, bar):
        pass

    def get_state(self):
        return self.context
"""
DEFAULTS = {"fast": 10, "risk": 1, "side": "long", "trail": False, "weights": {"a": 1}}


def declaring(text):
    return f"class Agent:\n    params = {text}\n"


def test_defaults_fill_the_gaps_and_undeclared_parameters_pass():
    resolved = resolve(TUNED, {"fast": 20.0, "risk": 0.3, "other": [1]})
    assert resolved == DEFAULTS | {"fast": 20, "risk": 0.3, "other": [1]}
    assert type(resolved["fast"]) is int


def test_a_base_class_in_the_same_file_can_declare_them():
    code = "class Base:\n    params: dict = {'n': -1}\nclass Agent(Base): pass"
    assert resolve(code, {}) == {"n": -1}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"fast": 1}, "fast must be at least 2, not 1"),
        ({"fast": 51}, "at most 50"),
        ({"fast": 2.5}, "a whole number"),
        ({"fast": True}, "a whole number, not true"),
        ({"risk": float("nan")}, "a number"),
        ({"side": "up"}, "one of 'long', 'short', not 'up'"),
        ({"trail": 1}, "true or false"),
    ],
)
def test_a_bad_value_is_named(given, cause):
    with pytest.raises(BadParameter, match=cause):
        resolve(TUNED, given)


@pytest.mark.parametrize(
    ("described", "cause"),
    [
        ("{'min': 1}", "n needs a default"),
        ("{'default': 1, 'mni': 0}", "has the key 'mni'"),
        ("{'default': 1, 'min': 2}", "default that must be at least 2"),
        ("{'default': 'a', 'max': 2}", "must be numbers"),
        ("{'default': 1, 'step': 0}", "step above 0"),
        ("{'default': 1, 'choices': 1}", "a list as its choices"),
        ("{'default': int('1')}", "plain values"),
    ],
)
def test_a_bad_declaration_is_named_with_its_line(described, cause):
    with pytest.raises(BadDeclaration, match=rf"{cause}.*\(line 2\)"):
        resolve(declaring(f"{{'n': {described}}}"), {})


@pytest.mark.parametrize("text", ["dict(n=1)", "{'n': N}", "{**BASE}", "{'n': 1e999}"])
def test_an_agent_that_computes_its_own_params_still_runs_with_a_warning(text):
    assert resolve(declaring(text), {"n": "any"}) == {"n": "any"}
    assert [(each.line, each.severity) for each in problems_in(declaring(text))] == [(2, "warning")]


def test_they_are_checked_and_arrive_in_backtests_and_on_paper(owner):
    trader = Trader(owner, code=TUNED, params={"fast": 5})
    agent = owner.get(trader.path)
    assert [each["name"] for each in agent["declared_params"]] == list(DEFAULTS)
    refused = owner.patch(trader.path, {"params": {"fast": 1}})
    assert refused.json() == {"params": ["The parameter fast must be at least 2, not 1."]}
    backtest = owner.backtest(agent, params={"trail": True})
    expected = DEFAULTS | {"fast": 5, "trail": True}
    assert backtest["params"] == backtest["final_state"]["params"] == expected

    owner.patch(trader.path, {"code": TUNED.replace('"min": 2', '"min": 6')})
    assert "at least 6" in owner.post(f"{trader.path}/start").json()["params"][0]
    owner.patch(trader.path, {"params": {}})
    owner.create(f"{trader.path}/start")
    with owner.scope():
        assert Run.objects.get().context["params"] == DEFAULTS


def test_the_form_saves_only_what_was_touched(owner):
    page = f"/agent-studio/{owner.agent(TUNED, params={'other': 1, 'trail': True})['id']}"
    for address in (f"{page}/limits", page):
        shown = owner.web.get(address).text
        assert "&lt;i&gt;Bars&lt;/i&gt; Default 10, from 2, up to 50." in shown
    assert re.search(r'name="param-fast" value="10"', shown)

    def save(**typed):
        form = {"code": TUNED.replace("10", "12"), "base_version": 1, "save": ""}
        for name, text in {"fast": "10", "risk": "1", "trail": "true"}.items():
            form |= {f"initial-param-{name}": text, f"param-{name}": typed.get(name, text)}
        return owner.web.post(page, form)

    assert "risk must be a number, not &#x27;x&#x27;" in save(risk="x").text
    assert owner.get(f"/api{page}")["version"] == 2
    save(risk=".5", trail="false")
    assert owner.get(f"/api{page}")["params"] == {"other": 1, "risk": 0.5}
