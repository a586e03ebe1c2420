from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor
from frontend.views.pages import page, page_of, show
from market.actions import datasets_of, delete_dataset


@page("GET")
def catalogue(request: HttpRequest, actor: Actor) -> HttpResponse:
    return show(request, "datasets/catalogue", page=page_of(request, datasets_of(actor)))


@page("POST")
def delete(request: HttpRequest, actor: Actor, dataset_id: UUID) -> HttpResponse:
    delete_dataset(actor, dataset_id)
    messages.success(request, "Deleted the dataset.")
    return redirect("datasets")
