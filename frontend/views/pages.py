"""What every page of a workspace shares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db import transaction
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseNotAllowed,
    HttpResponseRedirect,
)
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from accounts.access import Permission
from accounts.errors import Conflict, Invalid
from accounts.middleware import visit_of

View = Callable[..., HttpResponseBase]


def page(*methods: str, to_change: Permission = Permission.TRADE) -> Callable[[View], View]:
    """The view gets the actor after the request. A POST needs the permission `to_change`."""
    allowed = [*methods, "HEAD"] if "GET" in methods else methods

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **ids: Any) -> HttpResponseBase:
            visit = visit_of(request)
            assert visit is not None, "LoginRequiredMiddleware lets only users through"
            if request.method not in allowed:
                return HttpResponseNotAllowed(allowed)
            if request.method == "POST":
                current = str(visit.actor.workspace_id)
                if request.POST.get("shown_for", current) != current:
                    raise Conflict(
                        "You switched workspace since that page was shown, so nothing was changed. "
                        "Switch back in another tab, then reload this one."
                    )
                visit.actor.require(to_change)
            return view(request, visit.actor, **ids)

        return guarded

    return decorate


def submitted(request: HttpRequest) -> Any:
    """The data to bind a form to, or None when the page is only being shown."""
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_shown_in(form: forms.BaseForm, *others: forms.BaseForm) -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except Invalid as refusal:
        owner = next((each for each in (form, *others) if refusal.field in each.fields), None)
        (owner or form).add_error(refusal.field if owner else None, str(refusal))
    except Conflict as refusal:
        form.add_error(None, str(refusal))


@contextmanager
def back(request: HttpRequest, default: str, *arguments: Any) -> Iterator[HttpResponse]:
    """For a button: returns to the page that it was on, with any refusal as a message."""
    came_from = request.POST.get("came_from", "")
    is_ours = came_from.startswith("/") and url_has_allowed_host_and_scheme(came_from, None)
    try:
        with transaction.atomic():
            yield HttpResponseRedirect(came_from) if is_ours else redirect(default, *arguments)
    except (Invalid, Conflict) as refusal:
        messages.error(request, str(refusal))


def show(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    refused = any(isinstance(each, forms.BaseForm) and each.errors for each in context.values())
    return render(request, f"frontend/{template}.html", context, status=400 if refused else 200)


def page_of(request: HttpRequest, rows: Any, size: int = 50) -> Page:
    """`rows` is a queryset, or anything else that has a length and slices."""
    return Paginator(rows, size).get_page(request.GET.get("page"))
