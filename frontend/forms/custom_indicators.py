from django import forms

from agents.checks import MAX_CODE_LENGTH
from frontend.forms.form import Form, LongText

EXAMPLE = '''from augy_indicators import sma, std_dev

# True draws it over the prices in the preview, and False in a pane of its own.
OVERLAY = False


def zscore(prices, period=20):
    """How many standard deviations the latest price is from its average."""
    spread = std_dev(prices, period)
    if not spread:
        return None
    return (prices[-1] - sma(prices, period)) / spread
'''


class NewIndicatorForm(Form):
    name = forms.CharField(
        max_length=60,
        initial="zscore",
        widget=forms.TextInput({"class": "mono", "autocomplete": "off", "spellcheck": "false"}),
        help_text="The name of the function below. Agents import it by this, so it cannot change.",
    )
    code = LongText(MAX_CODE_LENGTH, strip=False, initial=EXAMPLE)


class IndicatorCodeForm(Form):
    code = LongText(MAX_CODE_LENGTH, strip=False)
    base_version = forms.IntegerField(widget=forms.HiddenInput)

    def rebase(self, version: int) -> None:
        self.data = {"code": self.data["code"], "base_version": version}
