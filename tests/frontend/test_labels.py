import json

import pytest

from frontend.templatetags.ledger import glance
from frontend.templatetags.tradehelm import setting_label


@pytest.mark.parametrize(
    ("facts", "summary"),
    [
        (
            {"action": "buy", "quantity": "1200", "symbol": "X", "price": "100.50000000004"},
            "buy 1,200 X at 100.5",
        ),
        (
            {"case": {"action": "sell", "quantity": "5", "symbol": "X"}, "verdict": "refused"},
            "sell 5 X · refused",
        ),
        ({"scope": "workspace", "by": "a@example.com", "reason": ""}, "by a@example.com"),
        ({"price": None}, ""),
    ],
)
def test_a_ledger_entry_at_a_glance(facts, summary):
    body = json.dumps(facts | {"at": "2026-01-02T03:04:05.678+00:00"})
    assert glance(body) == ("2026-01-02 03:04:05", summary)


def test_a_settings_label_spells_out_its_unit():
    names = ["stop_loss_pct", "cooldown_sec", "total_amount_quote", "entry_price", "side"]
    labels = ["Stop loss (%)", "Cooldown (seconds)", "Total amount", "Entry price", "Side"]
    assert list(map(setting_label, names)) == labels
