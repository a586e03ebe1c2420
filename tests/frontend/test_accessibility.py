"""Opens every page in a browser: wide in the light theme, and phone-sized in the dark one."""

import threading
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.core.wsgi import get_wsgi_application
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from accounts.models import User
from tests.frontend.browsing import chromium_program
from tests.frontend.test_every_route import path_of, routes
from tests.furnished import furnish

LOOKS = ((1360, "light"), (390, "dark"))
FOR_STRANGERS = ["/", "/accounts/login/", "/accounts/signup/", "/accounts/password/reset/", "/none"]
FOR_MEMBERS = [
    "/accounts/email/",
    "/accounts/password/change/",
    "/accounts/two-factor/",
    "/accounts/two-factor/on/",
    "/admin/",
    "/admin/plans",
    "/admin/plans/new",
]
SERIOUS = """async () => {
    // A colour that is still fading to the other theme's would be judged halfway.
    document.getAnimations().filter(each => each instanceof CSSTransition)
        .forEach(each => each.finish());
    const {violations} = await axe.run({resultTypes: ["violations"]});
    const found = violations.filter(each => ["serious", "critical"].includes(each.impact))
        .map(each => `${each.id}: ${each.nodes[0].html.slice(0, 150)}`);
    const cutOff = [...document.querySelectorAll("main button")]
        .filter(each => each.getBoundingClientRect().right > innerWidth)
        .map(each => `cut off: ${each.outerHTML.slice(0, 150)}`);
    const tooWide = document.documentElement.scrollWidth > innerWidth ? ["too wide"] : [];
    const runOn = [...document.querySelectorAll("main strong")]
        .filter(each => getComputedStyle(each).display === "inline")
        .filter(each => each.nextSibling?.nodeName !== "P")
        .filter(each => /^[A-Z]/.test(each.nextSibling?.textContent ?? ""))
        .map(each => `runs into the next words: ${each.textContent}`);
    return [...found, ...cutOff.slice(0, 1), ...tooWide, ...runOn];
}"""


class Server(ThreadingMixIn, WSGIServer):
    def close_request(self, request):
        connections.close_all()
        super().close_request(request)


class Silent(WSGIRequestHandler):
    def log_message(self, *message):
        pass


@contextmanager
def served():
    with make_server("127.0.0.1", 0, get_wsgi_application(), Server, Silent) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def pages_of(person, ids):
    candidates = [route for route in routes() if not route.startswith("/api/")]
    variants = (ids, ids | ids["linked"], ids | ids["persona"], ids | ids["signal"])
    paths = dict.fromkeys(path_of(route, each) for route in candidates for each in variants)
    replies = {path: person.web.get(path) for path in paths}
    return [
        path
        for path, reply in replies.items()
        if reply.status_code == 200 and b'id="main"' in getattr(reply, "content", b"")
    ]


def problems_on(page, url):
    assert page.goto(url).status == (404 if url.endswith("/none") else 200), url
    for width, theme in LOOKS:
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=theme)
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 50)))")
        yield from (f"{url} at {width}: {each}" for each in page.evaluate(SERIOUS))


@pytest.mark.timeout(900)
def test_axe_finds_nothing_serious_and_every_button_fits_the_window(owner, viewer):
    paths = pages_of(owner, furnish(owner))
    assert len(paths) > 70
    User.objects.filter(pk=owner.user.pk).update(is_staff=True)
    session = {"name": "sessionid", "value": owner.web.cookies["sessionid"].value}
    with served() as site, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium_program()).new_page()
        page.add_init_script(Axe().axe_script)
        # This server has no websockets, and a page would say so.
        page.route_web_socket("**/ws/**", lambda socket: None)
        problems = [each for path in FOR_STRANGERS for each in problems_on(page, site + path)]
        page.context.add_cookies([session | {"url": site}])
        for path in [*paths, *FOR_MEMBERS, f"/admin/workspaces/{owner.workspace_id}"]:
            problems += problems_on(page, site + path)
        page.get_by_role("link", name="Back to your workspace").click()
        page.get_by_role("button", name="Menu").click()
        expect(page.get_by_role("link", name="Approvals")).to_be_in_viewport()
        problems += page.evaluate(SERIOUS)
    assert problems == [], "\n".join(problems)
