"""The pages of optimisation, evolution and drift."""

from django.urls import path

from frontend.views import evolution, optimisations, readiness

_AGENT = "agent-studio/<uuid:agent_id>"
_OPTIMISATION = "optimisations/<uuid:optimisation_id>"
_CYCLE = "cycles/<uuid:cycle_id>"

urlpatterns = [
    path(f"{_AGENT}/optimise", optimisations.overview, name="optimise"),
    path(_OPTIMISATION, optimisations.result, name="optimisation"),
    path(f"{_OPTIMISATION}/cancel", optimisations.cancel, name="cancel-optimisation"),
    path(f"{_OPTIMISATION}/resume", optimisations.resume, name="resume-optimisation"),
    path(f"{_OPTIMISATION}/adopt", optimisations.adopt, name="adopt-optimisation"),
    path(f"{_OPTIMISATION}/delete", optimisations.delete, name="delete-optimisation"),
    path(f"{_AGENT}/evolution", evolution.overview, name="evolution"),
    path(f"{_AGENT}/cycles", evolution.start, name="start-cycle"),
    path(_CYCLE, evolution.cycle, name="cycle"),
    path(f"{_CYCLE}/cancel", evolution.cancel, name="cancel-cycle"),
    path(f"{_CYCLE}/resume", evolution.resume, name="resume-cycle"),
    path(f"{_CYCLE}/promote", evolution.promote, name="promote"),
    path("promotions/<uuid:promotion_id>/rollback", evolution.roll_back, name="roll-back"),
    path(f"{_AGENT}/readiness", readiness.overview, name="readiness"),
    path(f"{_AGENT}/drift-rule", readiness.drift_rule, name="drift-rule"),
    path("runs/<uuid:run_id>/drift", readiness.drift, name="drift"),
    path("risk/requirements", readiness.requirements, name="requirements"),
]
