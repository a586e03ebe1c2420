import base64
import re
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.test import Client

from tests.cast import PASSWORD

TWO_FACTOR = "/accounts/two-factor/"


def code_of(key, seconds_from_now=0):
    app = TOTP(base64.b32decode(key), 6, SHA1(), 30)
    return app.generate(time.time() + seconds_from_now).decode()


def turn_on(person):
    """Through the pages. Gives the app's key and the recovery codes."""
    person.web.post("/accounts/reauthenticate/", {"password": PASSWORD})
    key = re.search(r'id="secret">(\w+)', person.web.get(f"{TWO_FACTOR}on/").text)[1]
    shown = person.web.post(f"{TWO_FACTOR}on/", {"code": code_of(key)}, follow=True)
    return key, re.search(r'id="codes">([^<]+)', shown.text)[1].split()


def give_password(person, password=PASSWORD, **client_options):
    client = Client(**client_options)
    form = {"login": person.user.email, "password": password}
    client.answer = client.post("/accounts/login/", form)
    return client


def sign_in(person, code):
    client = give_password(person)
    client.answer = client.post(f"{TWO_FACTOR}code/", {"code": code})
    return client


def is_signed_in(client):
    return client.get("/tokens").status_code == 200
