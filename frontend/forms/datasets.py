from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils import timezone

from frontend.forms.form import Form
from market.core.resampling import longer_than
from market.downloads.origins import Origin
from market.feeds.calendars import DAY, INTERVALS
from market.models import Dataset


class DownloadForm(Form):
    source = forms.ChoiceField(initial="yahoo")
    symbol = forms.CharField(max_length=40, help_text="Such as IBM or BTC/USDT.")
    interval = forms.ChoiceField(choices=[(each, each) for each in INTERVALS], initial="1d")
    name = forms.CharField(required=False, max_length=100, help_text="Optional.")
    start = forms.DateField(
        label="First day",
        initial=lambda: (timezone.now() - 365 * DAY).date(),
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text="In UTC.",
    )
    end = forms.DateField(
        label="Last day",
        required=False,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text="By default, up to the latest closed bar.",
    )

    def __init__(self, origins: Iterable[Origin], *args: Any) -> None:
        super().__init__(*args)
        self.fields["source"].choices = [(each.key, each.label) for each in origins]  # type: ignore[attr-defined]


class ResampleForm(Form):
    interval = forms.ChoiceField()
    name = forms.CharField(required=False, max_length=100, help_text="Optional.")
    timezone = forms.CharField(
        label="Time zone",
        required=False,
        max_length=60,
        widget=forms.TextInput({"placeholder": "UTC"}),
        help_text="Whose clocks divide the days, such as America/New_York.",
    )
    day_start = forms.TimeField(
        label="Days start at",
        required=False,
        widget=forms.TimeInput({"type": "time"}),
        help_text="By default, midnight. Shorter periods count from it too.",
    )

    def __init__(self, dataset: Dataset, *args: Any) -> None:
        super().__init__(*args)
        self.intervals = longer_than(dataset.interval)
        self.fields["interval"].choices = [(each, each) for each in self.intervals]  # type: ignore[attr-defined]
