from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from frontend.forms.uploads import ROLE_LABELS, CorrectionForm, UploadForm
from frontend.views.pages import page, refusals_shown_in, show, submitted
from market.importing import Outline
from market.importing.errors import counted
from market.models import Dataset
from market.uploads import actions


@page("GET", "POST")
def upload(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.TRADE)
    form = UploadForm(submitted(request), request.FILES or None)
    if form.is_valid():
        with refusals_shown_in(form):
            return redirect("upload-preview", actions.start_upload(actor, **form.cleaned_data).id)
    waiting = actions.uploads_of(actor).defer("preview")
    return show(request, "datasets/upload", form=form, waiting=waiting)


@page("GET", "POST")
def preview(request: HttpRequest, actor: Actor, upload_id: UUID) -> HttpResponse:
    waiting = actions.find_upload(actor, upload_id)
    actor.require(Permission.TRADE)
    form = CorrectionForm(submitted(request), waiting)
    if form.is_valid():
        with refusals_shown_in(form):
            actions.correct_upload(actor, upload_id, **form.choices())
            scope = request.POST.get("import")
            if scope and not form.changes_the_reading():
                datasets = actions.import_upload(actor, upload_id, all_symbols=scope == "all")
                bars = counted(sum(dataset.bars for dataset in datasets), "bar")
                symbols = counted(len(datasets), "symbol") if datasets[1:] else datasets[0].symbol
                messages.success(request, f"Read {bars} of {symbols}.")
                return redirect("datasets")
            if scope:
                messages.warning(request, "Your corrections changed the reading. Check it first.")
            return redirect("upload-preview", upload_id)
    shown = _reading_shown(waiting.preview["read_as"])
    if series := waiting.preview["series"]:
        shown["ends"] = [("First", series["first"]), ("Last", series["last"])]
    return show(request, "datasets/preview", form=form, upload=waiting, **waiting.preview, **shown)


@page("POST")
def discard(request: HttpRequest, actor: Actor, upload_id: UUID) -> HttpResponse:
    actions.discard_upload(actor, upload_id)
    messages.success(request, "Discarded the file.")
    return redirect("upload-dataset")


@page("GET")
def report(request: HttpRequest, actor: Actor, dataset_id: UUID) -> HttpResponse:
    dataset = Dataset.objects.fetch(actor.workspace_id, dataset_id)
    kept = actions.report_of(dataset)
    return show(
        request,
        "datasets/import_report",
        dataset=dataset,
        file_name=kept.file_name,
        warnings=dataset.warnings,
        report=kept.findings,
        **_reading_shown(kept.read_as),
    )


def _reading_shown(read_as: dict[str, Any]) -> dict[str, Any]:
    outline = Outline(**read_as)
    headings = [
        (
            heading,
            [ROLE_LABELS.get(r, r.title()) for r, at in outline.columns.items() if at == number],
        )
        for number, heading in enumerate(outline.header, 1)
    ]
    facts = {label: value for label, value in outline.facts().items() if label != "Columns"}
    return {"facts": facts, "headings": headings, "rows": outline.rows}
