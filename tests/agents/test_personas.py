"""A persona's choices, its versions and its prompt."""

import pytest

from agents.personas.archetypes import ARCHETYPES
from agents.personas.persona import Persona
from tests.personas import PersonaTrader
from tests.trading import open_account


def test_the_same_choices_give_the_same_prompt_and_any_other_choice_another():
    def prompt(**choices):
        return Persona.parse({"archetype": "scalper", **choices}).prompt("Sage")

    assert prompt(attitude={"patience": 1, "aggressiveness": 0}) == prompt(
        attitude={"aggressiveness": 0.0, "patience": 1.0, "trend_following": 0.5}
    )
    others = [
        *({"archetype": key} for key in ARCHETYPES),
        *(
            {"attitude": {trait: 0.51}}
            for trait in ("aggressiveness", "patience", "trend_following")
        ),
        {"policy": "Never short."},
    ]
    assert len({prompt(**each) for each in others}) == 8 + 3 + 1


def test_bad_choices_are_refused_by_name_and_leave_no_agent(owner):
    good = {"kind": "persona", "name": "S", "archetype": "scalper"}
    good["accounts"] = [open_account(owner)["id"]]
    for change in (
        {"accounts": []},
        {"archetype": "gambler"},
        {"attitude": {"patience": 1.1}},
        {"attitude": {"greed": 1}},
        {"decide_every": 0},
        {"model": "missing"},
        {"policy": "x" * 4_001},
        {"symbols": [f"S{n}" for n in range(26)]},
        {"code": "pass"},
    ):
        response = owner.post("/api/agent-studio", good | change)
        assert (response.status_code, list(response.json())) == (400, list(change))
    assert owner.get("/api/agent-studio")["results"] == []
    coded = f"/api/agent-studio/{owner.agent()['id']}"
    assert list(owner.patch(coded, {"archetype": "scalper"}).json()) == ["archetype"]


def test_each_edit_is_a_version_and_a_run_keeps_its_own(owner, model):
    persona = PersonaTrader(owner, attitude={"patience": 0.9}).start()
    first = owner.get(f"{persona.path}/prompt")["prompt"]
    edits = ({"policy": "Never short."}, {"policy": "Never short."}, {"autonomy": "advisory"})
    assert [owner.patch(persona.path, each).json()["version"] for each in edits] == [2, 2, 3]
    edited = owner.patch(persona.path, {"attitude": {"aggressiveness": 0}}).json()
    assert edited["attitude"] == {"aggressiveness": 0, "patience": 0.9, "trend_following": 0.5}
    assert owner.patch(persona.path, {"policy": "", "base_version": 2}).status_code == 409
    assert "Never short." in owner.get(f"{persona.path}/prompt")["prompt"]

    persona.play()
    assert model.requests[0].system.startswith(first.strip())
    persona.do("stop")
    assert owner.patch(persona.path, {"accounts": []}).status_code == 400


@pytest.mark.parametrize("page", ["new/persona", "{id}/persona/edit"])
def test_the_form_names_what_is_wrong_and_keeps_what_was_typed(owner, page):
    persona = PersonaTrader(owner)
    typed = {
        **{"name": "Kept", "archetype": "scalper", "policy": "Typed with care"},
        **dict.fromkeys(("aggressiveness", "patience", "trend_following"), 0.2),
        **{"reasoning": "chain", "autonomy": "advisory"},
        **{"form-TOTAL_FORMS": 0, "form-INITIAL_FORMS": 0},
    }
    address = f"/agent-studio/{page.format(id=persona.id)}"
    refused = owner.web.post(address, typed)
    assert refused.status_code == 400
    assert all(text in refused.text for text in ("at least one account. You", "Typed with care"))
    saved = owner.web.post(
        address, typed | {"accounts": persona.account["id"], "monthly_budget": 3}
    )
    path = f"/api/agent-studio/{saved['Location'].split('/')[2]}"
    assert owner.get(path)["reasoning"] == "chain"
    assert float(owner.get(f"{path}/model-budget")["monthly_budget"]) == 3
