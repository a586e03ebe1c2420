import os
import shutil
import uuid
from contextlib import contextmanager

import pytest

from tests.cast import PASSWORD

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def chromium_program():
    program = os.environ.get("TRADEHELM_CHROMIUM") or next(
        filter(None, map(shutil.which, BROWSERS)), None
    )
    if program is None:
        pytest.skip("No Chromium on PATH. Install it, or set TRADEHELM_CHROMIUM to its path.")
    return program


def sign_up(page, stack):
    """Gives the address. Leaves the browser on the first page that a new user sees."""
    email = f"{uuid.uuid4().hex[:8]}@example.com"
    page.goto(stack.url)
    page.get_by_role("link", name="Sign up").click()
    page.fill("[name=email]", email)
    page.fill("[name=password1]", PASSWORD)
    page.fill("[name=password2]", PASSWORD)
    page.get_by_role("button", name="Sign Up").click()
    page.wait_for_url("**/agent-studio")
    return email


def new_agent(page, name, template):
    """Three clicks."""
    page.get_by_role("link", name="New agent").click()
    page.wait_for_selector("#id_name:focus")
    page.keyboard.type(name)
    page.get_by_role("radio", name=template).click()
    page.get_by_role("button", name="Create agent").click()
    editor(page).wait_for()


def editor(page):
    """Not the textarea that has this id until the page's scripts hide it."""
    return page.locator(".cm-content#code")


@contextmanager
def before_its_scripts(page, address):
    """Opens a page as a slow connection would: its deferred scripts run only after the block."""
    held = []
    page.route("**/htmx.min*.js", lambda route: held.append(route), times=1)
    page.goto(address, wait_until="commit")
    page.wait_for_function("() => document.readyState === 'interactive'")
    yield
    [first_of_them] = held
    first_of_them.continue_()
    page.wait_for_load_state()


def colours_in(chart):
    return chart.locator("canvas").first.evaluate(
        """canvas => {
            const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const colours = new Set(new Uint32Array(pixels.data.buffer));
            return [...colours].map(c => [c & 255, c >> 8 & 255, c >> 16 & 255].join());
        }"""
    )
