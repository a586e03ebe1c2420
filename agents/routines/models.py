from functools import cached_property

from django.db import models

from accounts.models import Record
from agents.parameters import Parameter
from agents.routines.signature import parameters_of


class Routine(Record):
    # Without one, every agent of the workspace can run it.
    agent = models.ForeignKey("agents.Agent", models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=60)
    description = models.TextField(blank=True)
    code = models.TextField()
    # Counts the saves, so that a stale editor can be told.
    version = models.PositiveIntegerField(default=1)
    # Whether an agent's worker made the latest save. It replaces no routine that a person wrote.
    by_agent = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "agent", "name"], name="one_routine", nulls_distinct=False
            )
        ]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(self.code)
