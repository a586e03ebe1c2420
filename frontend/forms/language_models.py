from django import forms

from agents.llm.models import DEFAULT_MAX_OUTPUT_TOKENS, OutputMode
from agents.llm.providers import PROVIDERS
from frontend.forms.form import Form, LongText


class LanguageModelForm(Form):
    provider = forms.ChoiceField(choices=[(slug, each.label) for slug, each in PROVIDERS.items()])
    name = forms.CharField(
        label="Model name", max_length=200, help_text="Exactly as the provider spells it."
    )
    api_key = LongText(
        1_000,
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again. A local server may need none.",
    )
    address = forms.CharField(
        required=False,
        max_length=500,
        widget=forms.TextInput({"placeholder": "https://models.example.com/v1"}),
        help_text="Leave it empty for the provider's usual address.",
    )
    label = forms.CharField(
        required=False, max_length=100, help_text="What members see. By default, the model's name."
    )
    training_cutoff = forms.DateField(
        label="Training cut-off",
        required=False,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text="From the provider's documentation. The model may remember prices before it.",
    )
    input_price = forms.DecimalField(
        required=False, help_text="US dollars for a million tokens. Empty uses the price list."
    )
    output_price = forms.DecimalField(required=False, help_text="Give both prices, or neither.")
    max_output_tokens = forms.IntegerField(
        label="Most output tokens",
        initial=DEFAULT_MAX_OUTPUT_TOKENS,
        help_text="For one reply, with any thinking that the model does.",
    )
    output_mode = forms.ChoiceField(
        choices=OutputMode.choices, help_text="Change it only if the test fails over the format."
    )


class BudgetForm(Form):
    monthly_budget = forms.DecimalField(
        label="US dollars a month", required=False, help_text="Leave it empty for no limit."
    )
