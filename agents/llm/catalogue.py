"""The models that a workspace can use: its own, and the operator's."""

from uuid import UUID

from accounts.errors import NotFound
from accounts.tenancy import workspace_scope
from agents.llm.chat_model import ChatModel
from agents.llm.models import ModelPolicy, WorkspaceModel
from agents.llm.operator import operator_model


def models_of(workspace_id: UUID) -> list[ChatModel]:
    """The default comes first: the workspace's choice, or the operator's, or the oldest."""
    with workspace_scope(workspace_id):
        rows = list(WorkspaceModel.objects.within(workspace_id).order_by("created_at"))
        chosen = ModelPolicy.objects.within(workspace_id).values_list("default", flat=True).first()
    everything = filter(None, [operator_model(), *map(ChatModel.of, rows)])
    return sorted(everything, key=lambda model: model.key != str(chosen))


def model_for(workspace_id: UUID, key: str = "") -> ChatModel | None:
    """With no key, the default. A key whose model is gone gives None, never another model."""
    return next((model for model in models_of(workspace_id) if key in ("", model.key)), None)


def fetch_model(workspace_id: UUID, key: str) -> ChatModel:
    """The model with a key that a client supplied."""
    model = model_for(workspace_id, key)
    if model is None:
        raise NotFound("This workspace has no such model.")
    return model


def model_choices(workspace_id: UUID) -> list[tuple[str, str]]:
    """For a form. The first, with an empty key, follows the default."""
    models = models_of(workspace_id)
    default = f"Default ({models[0].label if models else 'none yet'})"
    return [("", default), *((model.key, model.label) for model in models)]
