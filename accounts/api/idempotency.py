"""A POST that is repeated with the same `Idempotency-Key` is carried out once.

The reply is kept in the request's own transaction, so it exists exactly if the change does.
"""

import hashlib
from datetime import timedelta

from django.http import HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Actor
from accounts.encryption import Undecryptable, decrypt, encrypt
from accounts.errors import Conflict, Invalid, Refused
from accounts.locks import try_request_lock
from accounts.models import KeptReply

HEADER = "Idempotency-Key"
KEPT_FOR = timedelta(hours=24)
_LONGEST_KEY = 255


class KeyReused(Refused):
    status = 422


class KeyedRequest:
    def __init__(self, request: Request, actor: Actor) -> None:
        key = request.headers[HEADER].strip()
        if not (0 < len(key) <= _LONGEST_KEY and key.isascii() and key.isprintable()):
            raise Invalid(HEADER, f"Use 1 to {_LONGEST_KEY} printable ASCII characters.")
        self._actor, self._key = actor, key
        self._fingerprint = _fingerprint_of(request)

    def earlier_reply(self) -> HttpResponse | None:
        """Without one, the key is this request's until its transaction ends."""
        if not try_request_lock(f"{self._actor.membership.id} {self._key}"):
            raise Conflict(f"A request with this {HEADER} is under way. Repeat it in a moment.")
        kept = (
            KeptReply.objects.within(self._actor.workspace_id)
            .filter(
                membership=self._actor.membership, key=self._key, time__gt=timezone.now() - KEPT_FOR
            )
            .first()
        )
        if kept is None:
            return None
        if kept.fingerprint != self._fingerprint:
            raise KeyReused(f"This {HEADER} was used for a different request. Choose a new one.")
        try:
            body = decrypt(kept.body)
        except Undecryptable:
            raise Conflict("This request was carried out, but its reply is lost.") from None
        headers = {"Idempotent-Replayed": "true"}
        return HttpResponse(body, "application/json", kept.status, headers=headers)

    def keep(self, response: object) -> None:
        """A refusal changed nothing, so its key stays free for the corrected request."""
        if not isinstance(response, Response) or response.status_code >= 300:
            return
        replies = KeptReply.objects.within(self._actor.workspace_id)
        replies.update_or_create(
            workspace_id=self._actor.workspace_id,
            membership=self._actor.membership,
            key=self._key,
            defaults={
                "fingerprint": self._fingerprint,
                "status": response.status_code,
                # Some replies show a secret.
                "body": encrypt(JSONRenderer().render(response.data).decode()),
                "time": timezone.now(),
            },
        )
        old = replies.filter(time__lte=timezone.now() - KEPT_FOR).select_for_update(
            skip_locked=True
        )
        replies.filter(pk__in=old.values("pk")).delete()


def _fingerprint_of(request: Request) -> str:
    """Keyed, because a body can hold a password-like secret that a plain hash would give away."""
    digest = hashlib.sha256(f"{request.get_full_path()}\n".encode())
    if request.content_type.startswith("multipart/"):
        # The boundary between the parts differs from one attempt to the next.
        digest.update(ascii(sorted(request.POST.lists())).encode())
        for field, files in sorted(request.FILES.lists()):
            for file in files:
                digest.update(ascii((field, file.name, file.size)).encode())
                for chunk in file.chunks():
                    digest.update(chunk)
                file.seek(0)
    else:
        digest.update(request.body)
    return salted_hmac(HEADER, digest.digest(), algorithm="sha256").hexdigest()
