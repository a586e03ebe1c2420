from django.http import HttpRequest, HttpResponse, JsonResponse

from accounts.access import Actor
from accounts.errors import Refused
from agents.indicator_preview.preview import MOST_INDICATORS, on_offer, preview
from frontend.views.pages import page
from market.samples import SAMPLES


@page("GET")
def choices(request: HttpRequest, actor: Actor) -> HttpResponse:
    samples = {key: sample.name for key, sample in SAMPLES.items()}
    return JsonResponse(
        {"indicators": on_offer(actor), "samples": samples, "most": MOST_INDICATORS}
    )


@page("GET")
def chart(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = request.GET
    try:
        return JsonResponse(preview(actor, query.get("sample"), query.getlist("indicator")))
    except Refused as refusal:
        return JsonResponse({"refusal": str(refusal)}, status=refusal.status)
