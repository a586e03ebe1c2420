"""A REST client for a running stack."""

import http.client
import json
import uuid

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from tests.stack import eventually


class Remote:
    def __init__(self, stack, email=None):
        self.port = stack.port
        self.email = email or f"{uuid.uuid4().hex[:8]}@example.com"
        self.token = stack.token(self.email)

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            usual = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
            text = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request(method, path, text, usual | (headers or {}))
            response = connection.getresponse()
            return response.status, json.loads(response.read() or "null")
        finally:
            connection.close()

    def get(self, path):
        status, reply = self.request("GET", path)
        assert status == 200, reply
        return reply

    def create(self, path, body=None):
        status, reply = self.request("POST", path, body or {})
        assert status in (200, 201), reply
        return reply

    def upload(self, text):
        form = encode_multipart(BOUNDARY, {"file": SimpleUploadedFile("X.csv", text.encode())})
        status, reply = self.request(
            "POST", "/api/datasets", form, {"Content-Type": MULTIPART_CONTENT}
        )
        assert status == 201, reply
        return reply

    def wait_for(self, path, *statuses, seconds=60):
        def reached():
            reply = self.get(path)
            return reply["status"] in statuses and reply

        return eventually(reached, seconds)
