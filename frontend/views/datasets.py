from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from accounts.access import Actor
from frontend.forms.datasets import ResampleForm
from frontend.views.pages import page, page_of, refusals_shown_in, show, submitted
from market.actions import datasets_of, delete_dataset, versions_of
from market.downloads.actions import recent_downloads
from market.exporting import csv_response
from market.models import Dataset
from market.resampling import resample_dataset


@page("GET")
def catalogue(request: HttpRequest, actor: Actor) -> HttpResponse:
    listed = page_of(request, datasets_of(actor))
    return show(request, "datasets/catalogue", page=listed, downloads=recent_downloads(actor))


@page("POST")
def delete(request: HttpRequest, actor: Actor, dataset_id: UUID) -> HttpResponse:
    delete_dataset(actor, dataset_id)
    messages.success(request, "Deleted the dataset.")
    return redirect("datasets")


@page("GET", "POST")
def dataset(request: HttpRequest, actor: Actor, dataset_id: UUID) -> HttpResponse:
    shown = Dataset.objects.fetch(actor.workspace_id, dataset_id)
    form = ResampleForm(shown, submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            made = resample_dataset(actor, dataset_id, **form.cleaned_data)
            messages.success(request, f"Made {made.bars:,} bars of {made.interval}.")
            return redirect("dataset", made.id)
    versions = versions_of(shown)
    listed = {"page": page_of(request, versions), "latest": versions[0]}
    return show(request, "datasets/dataset", dataset=shown, form=form, **listed)


@page("GET")
def export(request: HttpRequest, actor: Actor, dataset_id: UUID) -> HttpResponseBase:
    return csv_response(request, Dataset.objects.fetch(actor.workspace_id, dataset_id))
