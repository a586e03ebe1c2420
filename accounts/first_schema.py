"""A migration step that makes an app's first tables. Released migrations call it."""

from typing import Any

from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState


class CreateTogether(Operation):
    """Gives what its steps would, from one rendering of the models.

    After each step of its own, Django renders every related model again. Here all models are
    related, through the workspace, which makes a first start take half a minute.
    """

    reversible = False

    def __init__(self, *steps: Operation) -> None:
        self.steps = steps

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        vars(state).pop("apps", None)
        for step in self.steps:
            step.state_forwards(app_label, state)

    def database_forwards(
        self, app_label: str, schema_editor: Any, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        for model in to_state.apps.get_app_config(app_label).get_models():
            if not model._meta.proxy:
                schema_editor.create_model(model)

    def describe(self) -> str:
        return "Create the app's tables"
