from django import forms

from frontend.forms.form import Form


class NewsUploadForm(Form):
    file = forms.FileField(
        label="CSV or JSON file",
        help_text="With time, symbol and headline, and optionally summary and source. "
        "An article with a date and no time counts from the end of that day.",
    )
    name = forms.CharField(required=False, max_length=100, help_text="By default, the file's name.")
    timezone = forms.CharField(
        label="Time zone",
        required=False,
        max_length=60,
        widget=forms.TextInput({"placeholder": "UTC"}),
        help_text="For times that state none, such as America/New_York.",
    )
