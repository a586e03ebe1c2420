"""Refuses an address that no view could use, before any of them reads it."""

import codecs
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse

from accounts.errors import Invalid
from accounts.limits import MAX_ADDRESS, MAX_QUERY_VALUE
from accounts.text import checked_text, field_name
from frontend.views.errors import plain_error_page

View = Callable[[HttpRequest], HttpResponse]

# Django decodes the query and the body with whichever of Python's codecs the request names.
_CHARSETS = ("utf-8", "ascii", "iso8859-1", "cp1252")


def refuse_bad_addresses(get_response: View) -> View:
    def respond(request: HttpRequest) -> HttpResponse:
        if len(request.path) + len(request.META.get("QUERY_STRING", "")) > MAX_ADDRESS:
            cause = f"The address is too long: the limit is {MAX_ADDRESS:,} characters."
            return plain_error_page(request, 414, cause)
        if "\0" in request.path:
            return plain_error_page(request, 404, "There is nothing at this address.")
        if request.encoding and codecs.lookup(request.encoding).name not in _CHARSETS:
            return plain_error_page(request, 415, "Send the request as UTF-8.")
        is_rest = request.path.startswith("/api/")
        try:
            # A page can be handed a long list of symbols, or a broker's long code.
            _check_query(request, MAX_QUERY_VALUE if is_rest else MAX_ADDRESS)
        except Invalid as refusal:
            if is_rest:
                return JsonResponse({refusal.field: [str(refusal)]}, status=400)
            return plain_error_page(request, 400, f"{refusal.field}: {refusal}")
        return get_response(request)

    return respond


def _check_query(request: HttpRequest, most: int) -> None:
    for name, values in request.GET.lists():
        for text in (name, *values):
            checked_text(field_name(name), text, most)
