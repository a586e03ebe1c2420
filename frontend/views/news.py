from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor
from frontend.forms.news import NewsUploadForm
from frontend.views.pages import page, page_of, refusals_shown_in, show, submitted
from market.context.actions import delete_news, news_files_of, upload_news
from market.importing.errors import counted


@page("GET", "POST")
def files(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = NewsUploadForm(submitted(request), request.FILES or None)
    if form.is_valid():
        with refusals_shown_in(form):
            news_file = upload_news(actor, **form.cleaned_data)
            messages.success(request, f"Read {counted(news_file.articles, 'article')}.")
            return redirect("news")
    return show(
        request,
        "news/files",
        form=form,
        page=page_of(request, news_files_of(actor)),
        has_finnhub=bool(settings.FINNHUB_API_KEY),
    )


@page("POST")
def delete(request: HttpRequest, actor: Actor, news_file_id: UUID) -> HttpResponse:
    delete_news(actor, news_file_id)
    messages.success(request, "Deleted the news file.")
    return redirect("news")
