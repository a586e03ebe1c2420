from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from frontend.forms.datasets import UploadForm
from frontend.views.pages import page, page_of, refusals_shown_in, show, submitted
from market.actions import datasets_of, delete_dataset, upload_dataset


@page("GET")
def catalogue(request: HttpRequest, actor: Actor) -> HttpResponse:
    return show(request, "datasets/catalogue", page=page_of(request, datasets_of(actor)))


@page("GET", "POST")
def upload(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.TRADE)
    form = UploadForm(submitted(request), request.FILES or None)
    if form.is_valid():
        with refusals_shown_in(form):
            dataset = upload_dataset(actor, **form.cleaned_data)
            messages.success(request, f"Read {dataset.bars:,} bars of {dataset.symbol}.")
            return redirect("datasets")
    return show(request, "datasets/upload", form=form)


@page("POST")
def delete(request: HttpRequest, actor: Actor, dataset_id: UUID) -> HttpResponse:
    delete_dataset(actor, dataset_id)
    messages.success(request, "Deleted the dataset.")
    return redirect("datasets")
