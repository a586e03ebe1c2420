"""Sends requests to a furnished workspace and undoes each, so that all find it the same."""

import json
import re
import traceback
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from unittest import mock

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from config.environment import SOURCE_ROOT


@contextmanager
def undone():
    # A slow view gives its connection back before it ends.
    with transaction.atomic(), mock.patch.object(connection, "close"):
        yield
        if not connection.needs_rollback:
            connection.check_constraints()  # As the commit would.
        transaction.set_rollback(True)


def as_json(body):
    return json.dumps(body).replace("Infinity", "1e999")


def as_multipart(values):
    """The body and its type. Bytes are a file."""
    parts = {
        name: SimpleUploadedFile("a.csv", value)
        if isinstance(value, bytes)
        else str(value).encode(errors="replace").decode()
        for name, value in values.items()
    }
    return encode_multipart(BOUNDARY, parts), MULTIPART_CONTENT


class Probe:
    """`faults` has an example for each line of ours that failed."""

    def __init__(self, signed_in=True):
        self.faults, self.count, self._signed_in = {}, 0, signed_in

    def attempt(self, deed, label):
        """None if it failed."""
        self.count += 1
        try:
            with undone():
                return deed()
        except Exception as error:
            self.faults.setdefault(_place_of(error), f"{label:.900} gave {error!a:.200}")

    def send(self, client, method, path, data="", content_type="application/json", **options):
        label = f"{method} {path:.300} {_brief(data)}"

        def deed():
            cookies = deepcopy(client.cookies)
            try:
                response = client.generic(method, path, data, content_type, **options)
            finally:
                client.cookies = cookies  # Or one sign-out would end the search.
            assert response.status_code < 500, response.content
            assert response.status_code != 429, "A rate limit hides the view."
            if self._signed_in and "logout" not in path:
                assert "/login/" not in response.get("Location", "")
            if response.streaming:
                b"".join(response)
            return response

        return self.attempt(deed, label)

    def report(self):
        return "\n".join(f"{place}: {example}" for place, example in self.faults.items())


def _brief(data):
    return re.sub(r"(.)\1{20,}", r"\1\1\1…", ascii(data))


def _place_of(error):
    frames = traceback.extract_tb(error.__traceback__)
    paths = [(Path(each.filename), each.lineno) for each in frames]
    inside = [(p.relative_to(SOURCE_ROOT), n) for p, n in paths if p.is_relative_to(SOURCE_ROOT)]
    ours = [f"{path}:{line}" for path, line in inside if path.parts[0] != ".venv"]
    return f"{type(error).__name__} at {' < '.join(ours[:-3:-1])}"
