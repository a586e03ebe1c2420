from urllib.parse import urljoin

from bs4 import BeautifulSoup

from tests.cast import RISING


def forms_in(path, html):
    """Where each button posts, and what it would post once the required fields were filled."""
    typed = {"email": "a@example.com", "address": "https://a.invalid", "file": RISING.encode()}
    page = BeautifulSoup(html, "lxml")
    for form in page.select("form[method=post]"):
        values = {}
        outside = page.select(f"[name][form='{form.get('id')}']")
        for field in [*form.select("input[name], textarea[name], select[name]"), *outside]:
            name, kind = field["name"], field.get("type")
            if field.name == "select":
                field = field.select_one("[selected]") or field.select_one("option") or field
            value = (
                field.text.removeprefix("\n")
                if field.name == "textarea"
                else field.get("value", "")
            )
            if not value and (field.has_attr("required") or kind == "file"):
                value = typed.get(name, "1" if kind == "number" else "new")
            if kind not in ("checkbox", "radio") or field.has_attr("checked"):
                values[name] = value or "on" * (kind == "checkbox")
            elif name in ("datasets", "accounts"):
                values.setdefault(name, value)
        for name in ("csrfmiddlewaretoken", "shown_for", "came_from"):
            values.pop(name, None)
        for button in form.select("button, [hx-post]") or [{}]:
            action = button.get("formaction") or button.get("hx-post") or form.get("action", "")
            pressed = {button["name"]: button.get("value", "")} if button.get("name") else {}
            yield urljoin(path, action).partition("#")[0].partition("?")[0], values | pressed
