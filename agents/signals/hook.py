"""The secret address. It needs no other credential, since TradingView can send none."""

import logging

from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from accounts.errors import OUR_OWN_FAULT, Invalid, Refused, TooMany
from accounts.rate_limits import address_of
from agents.signals.alerts import MAX_BYTES
from agents.signals.receiving import receive

logger = logging.getLogger(__name__)


@csrf_exempt
@login_not_required
@require_POST
def hook(request: HttpRequest, signal_secret: str) -> HttpResponse:
    try:
        decisions = receive(signal_secret, request.read(MAX_BYTES + 1), address_of(request))
    except Invalid as refusal:
        return JsonResponse({refusal.field: [str(refusal)]}, status=refusal.status)
    except Refused as refusal:
        headers = refusal.headers if isinstance(refusal, TooMany) else None
        return JsonResponse({"detail": str(refusal)}, status=refusal.status, headers=headers)
    except Exception:
        logger.exception("An alert failed")
        transaction.set_rollback(True)
        failure = JsonResponse({"detail": OUR_OWN_FAULT}, status=500)
        failure._has_been_logged = True  # type: ignore[attr-defined]  # Django would log the secret.
        return failure
    # The address is no credential for reading, so it is told no limit or position.
    verdicts = [{"seq": each.seq, "verdict": each.verdict} for each in decisions or ()]
    return JsonResponse({"duplicate": decisions is None, "decisions": verdicts})
