from functools import cached_property

from django.db import models

from accounts.models import Record, TenantModel, User


class CustomIndicator(Record):
    # Code imports it by this, so it never changes.
    name = models.CharField(max_length=60)
    version = models.PositiveIntegerField(default=1)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "name", name="one_indicator_name")]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def current_version(self) -> "IndicatorVersion":
        return self.versions.get(number=self.version)


class IndicatorVersion(Record):
    indicator = models.ForeignKey(CustomIndicator, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    code = models.TextField()
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint("indicator", "number", name="one_indicator_version")]


class PinnedLibrary(TenantModel):
    """A copy of all that an agent loaded, so that no edit or deletion reaches it."""

    sha256 = models.CharField(max_length=64)
    # JSON, as text: jsonb would reorder parameters and turn 1e22 into a whole number.
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "sha256", name="one_pinned_library")]
