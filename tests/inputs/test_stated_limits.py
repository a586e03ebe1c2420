"""Every input states a limit. A new route or form is walked without being listed."""

from importlib import import_module
from pkgutil import walk_packages

import pytest
from django import forms
from django.conf import settings

import frontend.forms
from frontend.forms.form import Form, LongText
from frontend.forms.signing_in import SignUpForm
from tests.inputs.limits import bodies_of, served_schema, unlimited


def test_every_input_in_the_openapi_document_states_a_limit():
    found, count = [], 0
    for path, methods in served_schema()["paths"].items():
        for method, operation in methods.items():
            schemas = [(each["name"], each["schema"]) for each in operation.get("parameters", ())]
            for name, schema in [*schemas, *(("body", each) for each in bodies_of(operation))]:
                found += unlimited(schema, f"{method} {path} {name}")
                count += 1
    assert count > 400
    assert found == []


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "string"},
        {"type": ["integer", "null"], "minimum": 0},
        {"type": "array", "items": {"type": "boolean"}},
        {"type": "array", "maxItems": 1, "items": {"type": "string"}},
        {"properties": {"a": {"oneOf": [{}, {"type": "null"}]}}},
    ],
)
def test_the_walk_finds_a_missing_limit(schema):
    assert len(unlimited(schema, "")) == 1


def descendants(parent):
    return [found for each in parent.__subclasses__() for found in (each, *descendants(each))]


def test_every_form_refuses_endless_text_and_numbers():
    import_module(settings.ROOT_URLCONF)
    for module in walk_packages(frontend.forms.__path__, "frontend.forms."):
        import_module(module.name)
    ours = [each for each in descendants(forms.Form) if each.__module__.startswith("frontend.")]
    ours.remove(SignUpForm)  # allauth chooses its fields as it is made, so it has its own test.
    assert len(ours) > 40
    endless = {forms.CharField: ["a" * 200_001], forms.IntegerField: ["9" * 19, "-" + "9" * 19]}
    accepted = []
    for shape in ours:
        for name, field in shape.base_fields.items():
            for text in next((v for kind, v in endless.items() if isinstance(field, kind)), ()):
                # Alone, since most forms are made from a workspace's objects.
                base = Form if issubclass(shape, Form) else forms.Form
                if type("Alone", (base,), {name: field})({name: text}).is_valid():
                    accepted.append(f"{shape.__module__}.{shape.__name__}.{name}")
    assert accepted == [], "Extend frontend.forms.form.Form, or give the field a limit."


@pytest.mark.parametrize(
    ("email", "password", "cause"),
    [
        ("new@example.com", "x" * 501, "Use at most 500 characters, not 501."),
        (f"{'a' * 250}@example.com", "x" * 20, "at most 254 characters"),
    ],
    ids=["password", "email"],
)
def test_signing_up_refuses_endless_text(database, client, email, password, cause):
    form = {"email": email, "password1": password, "password2": password}
    assert cause in client.post("/accounts/signup/", form).text
    assert database.execute("SELECT count(*) FROM accounts_user").fetchone() == (0,)


def test_long_text_is_refused_rather_than_cut_and_a_line_break_counts_once():
    class Note(Form):
        text = LongText(3)

    assert "maxlength" not in str(Note()["text"])
    assert Note({"text": "a\r\nb"}).is_valid()
    assert Note({"text": "abcd"}).errors == {"text": ["Use at most 3 characters, not 4."]}
