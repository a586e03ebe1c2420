from typing import Any

from django import forms

from accounts.access import Actor
from accounts.limits import MAX_SYMBOL_LIST
from frontend.forms.form import Form, LongText
from market.screening.actions import indexes_of, yesterday
from market.screening.criteria import RANKINGS, Criteria
from market.screening.models import Universe


def _bound(label: str, help_text: str = "", initial: float | None = None) -> forms.FloatField:
    return forms.FloatField(label=label, required=False, help_text=help_text, initial=initial)


class ScreenForm(Form):
    universe = forms.ChoiceField(choices=Universe.choices)
    as_of = forms.DateField(
        label="As of",
        initial=yesterday,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text="Only bars that had closed by the end of this day count.",
    )
    symbols = LongText(
        MAX_SYMBOL_LIST,
        required=False,
        widget=forms.Textarea({"rows": 2, "placeholder": "IBM, AAPL, MSFT"}),
        help_text="For a list: separated by commas or spaces.",
    )
    index = forms.ChoiceField(required=False)
    min_price = _bound("Price, at least", initial=5)
    max_price = _bound("Price, at most")
    min_liquidity = _bound("Liquidity, at least", "The value traded on an average day.")
    max_liquidity = _bound("Liquidity, at most")
    min_volatility_pct = _bound("Volatility, at least (%)", "Of daily returns, annualised.")
    max_volatility_pct = _bound("Volatility, at most (%)")
    min_trend_pct = _bound("Trend, at least (%)", "The change in price over the period.")
    max_trend_pct = _bound("Trend, at most (%)")
    lookback = forms.IntegerField(label="Period, in trading days", initial=Criteria.lookback)
    pool_size = forms.IntegerField(label="Pool size", initial=Criteria.pool_size)
    rank_by = forms.ChoiceField(
        label="Ranking", choices=[(name, label) for name, (label, _, _) in RANKINGS.items()]
    )

    def __init__(self, actor: Actor, data: Any, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        indexes = list(indexes_of(actor).values_list("id", "name"))
        field: Any = self.fields["index"]
        field.choices = indexes or [("", "None has been uploaded")]

    def clean(self) -> dict[str, Any]:
        """What was entered for another kind of universe is ignored."""
        data = self.cleaned_data
        universe, typed, index = (data.get(name) for name in ("universe", "symbols", "index"))
        data["symbols"] = [typed] if typed and universe == Universe.LIST else None
        data["index"] = index if index and universe == Universe.INDEX else None
        return data


class IndexUploadForm(Form):
    file = forms.FileField(
        label="CSV or JSON file",
        help_text="With symbol, from and to: a member's first and last day, such as 2024-03-15. "
        "Leave the last empty for a present member.",
    )
    name = forms.CharField(required=False, max_length=100, help_text="By default, the file's name.")
