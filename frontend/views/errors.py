from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string

_TITLES = {400: "That did not work", 403: "Not allowed", 404: "Not found", 409: "Not possible now"}


def error_page(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    context = {"title": _TITLES[status], "message": message, "status": status}
    return render(request, "frontend/error.html", context, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    cause = "The request is malformed, too large, or for a host other than TRADEHELM_SITE_URL's."
    excesses: dict[type[Exception], str] = {
        TooManyFieldsSent: f"{settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields",
        TooManyFilesSent: f"{settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files",
        RequestDataTooBig: "2 MB, apart from its files",
    }
    if excess := excesses.get(type(exception)):
        cause = f"The request has over {excess}."
    return error_page(request, 400, cause)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "You may not do that.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return error_page(request, 403, "The form has expired. Go back, reload the page and try again.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    hint = " Addresses have no trailing slash." if request.path.endswith("/") else ""
    return error_page(request, 404, f"There is nothing at this address.{hint}")


def server_error(request: HttpRequest) -> HttpResponse:
    message = "Tradehelm failed, and changed nothing. Try again; the server's log has the cause."
    return plain_error_page(request, 500, message)


def plain_error_page(request: HttpRequest, status: int, message: str) -> HttpResponse:
    """Rendered without the request, so that it needs no database."""
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    context = {"title": _TITLES.get(status, "Something went wrong"), "message": message}
    return HttpResponse(render_to_string("frontend/error.html", context), status=status)
