from django.urls import include, path
from django.views.decorators.http import require_safe
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from agents.signals.hook import hook
from frontend.console import console

urlpatterns = [
    path("accounts/", include("frontend.account_urls")),
    path("admin/", console.urls),
    path("admin", require_safe(RedirectView.as_view(pattern_name="admin:index"))),
    path("api/schema", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api-docs"),
    path("api/", include("accounts.notifications.api")),
    path("api/", include("market.api")),
    path("api/", include("market.context.api")),
    path("api/", include("market.downloads.api")),
    path("api/", include("market.screening.api")),
    path("api/", include("market.uploads.api")),
    path("api/", include("brokers.api")),
    path("api/", include("risk.api")),
    path("api/", include("risk.executors.api")),
    path("api/", include("agents.api")),
    path("api/", include("agents.history.api")),
    path("api/", include("agents.runtime.api")),
    path("api/", include("agents.library.api")),
    path("api/", include("agents.llm.api")),
    path("api/", include("agents.indicator_preview.api")),
    path("api/", include("agents.personas.api")),
    path("api/", include("agents.playbooks.api")),
    path("api/", include("agents.memories.api")),
    path("api/", include("agents.reports.api")),
    path("api/", include("agents.conversations.api")),
    path("api/", include("agents.remote.api")),
    path("api/", include("agents.routines.api")),
    path("api/", include("agents.signals.api")),
    path("api/", include("agents.tools.api")),
    path("api/", include("backtests.api")),
    path("api/", include("backtests.deployment.api")),
    path("api/", include("backtests.evolution.api")),
    path("api/", include("backtests.validation.api")),
    path("api/", include("backtests.executors.api")),
    path("api/", include("backtests.workbench.api")),
    path("api/", include("backtests.results_api")),
    path("api/", include("frontend.workspace_api")),
    path("signals/<str:signal_secret>", hook),
    path("", include("frontend.urls")),
]

handler400 = "frontend.views.errors.bad_request"
handler403 = "frontend.views.errors.forbidden"
handler404 = "frontend.views.errors.not_found"
handler500 = "frontend.views.errors.server_error"
