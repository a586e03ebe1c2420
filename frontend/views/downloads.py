from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from frontend.forms.datasets import DownloadForm
from frontend.views.pages import back, page, refusals_shown_in, show, submitted
from market.downloads import actions
from market.downloads.origins import origins_of


@page("GET", "POST")
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.TRADE)
    origins = origins_of(actor.workspace_id).values()
    form = DownloadForm(origins, submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            actions.start_download(actor, **form.cleaned_data)
            return redirect("datasets")
    return show(request, "datasets/download", form=form, origins=origins)


@page("POST")
def resume(request: HttpRequest, actor: Actor, download_id: UUID) -> HttpResponse:
    with back(request, "datasets") as response:
        actions.resume_download(actor, download_id)
    return response


@page("POST")
def delete(request: HttpRequest, actor: Actor, download_id: UUID) -> HttpResponse:
    actions.delete_download(actor, download_id)
    return redirect("datasets")


@page("POST")
def update(request: HttpRequest, actor: Actor, dataset_id: UUID) -> HttpResponse:
    with back(request, "datasets"):
        actions.update_dataset(actor, dataset_id, afresh="afresh" in request.POST)
    return redirect("datasets")
