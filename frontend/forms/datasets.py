from django import forms


class UploadForm(forms.Form):
    file = forms.FileField(
        label="CSV file",
        help_text="With columns headed date, open, high, low, close and optionally volume.",
    )
    name = forms.CharField(required=False, max_length=100, help_text="By default, the file's name.")
    symbol = forms.CharField(
        required=False, max_length=40, help_text="What agents see as the symbol, such as IBM."
    )
    date_order = forms.TypedChoiceField(
        required=False,
        empty_value=None,
        choices=[("", "Work it out from the file"), ("dmy", "Day first"), ("mdy", "Month first")],
        help_text="Only for dates such as 01/02/2024.",
    )
    timezone = forms.CharField(
        label="Time zone",
        required=False,
        max_length=60,
        widget=forms.TextInput({"placeholder": "UTC"}),
        help_text="For times that state none, such as America/New_York.",
    )
    synthetic = forms.BooleanField(label="These prices are synthetic", required=False)
