import uuid
from typing import Any, ClassVar, Self, TypeVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import PermissionsMixin
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from accounts.encryption import Ciphertext
from accounts.errors import NotFound
from accounts.plans.models import Plan

Row = TypeVar("Row", bound=models.Model, covariant=True)


class UserManager(BaseUserManager["User"]):
    def create_user(self, email: str, password: str | None = None, **fields: Any) -> "User":
        user = self.model(email=email.lower(), **fields)
        user.set_password(password)
        user.save()
        return user

    def create_superuser(self, email: str, password: str | None = None, **fields: Any) -> "User":
        return self.create_user(email, password, is_staff=True, is_superuser=True, **fields)


class User(AbstractBaseUser, PermissionsMixin):
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    is_staff = models.BooleanField(default=False)
    last_workspace_id = models.UUIDField(null=True, blank=True)
    date_joined = models.DateTimeField(default=timezone.now)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "email"


class Workspace(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=100)
    created_at = models.DateTimeField(db_default=Now())
    plan = models.ForeignKey(Plan, models.PROTECT, null=True, related_name="workspaces")
    # A closed workspace has no members. Its row stays, for its ledger and audit log.
    closed_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class TenantQuerySet(models.QuerySet[Row]):
    def within(self, workspace_id: uuid.UUID) -> Self:
        return self.filter(workspace_id=workspace_id)

    def fetch(self, workspace_id: uuid.UUID, row_id: object) -> Row:
        """The row with an id that a client supplied."""
        try:
            row = self.within(workspace_id).filter(pk=row_id).first()
        except (ValidationError, ValueError):
            row = None
        if row is None:
            raise NotFound(f"This workspace has no such {self.model._meta.verbose_name}.")
        return row


class TenantModel(models.Model):
    """A row of one workspace. Its migration must `isolate` the table; a test checks that."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")

    objects = TenantQuerySet.as_manager()

    class Meta:
        abstract = True


class Record(TenantModel):
    """A tenant's row whose id appears in addresses."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Role(models.TextChoices):
    OWNER = "owner", "Owner"
    TRADER = "trader", "Trader"
    RISK_OFFICER = "risk_officer", "Risk officer"
    VIEWER = "viewer", "Viewer"


class Scope(models.TextChoices):
    READ = "read"
    TRADE = "trade"
    APPROVE = "approve"


class Membership(Record):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        verbose_name = "member"
        constraints = [models.UniqueConstraint("workspace", "user", name="one_membership")]


class Invitation(Record):
    email = models.EmailField()
    role = models.CharField(max_length=20, choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(Membership, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "email", name="one_invitation")]


class ApiToken(Record):
    """It acts as its member, so it follows their role and ends with their membership."""

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100)
    scopes = models.JSONField()
    digest = models.CharField(max_length=64, unique=True)
    last_characters = models.CharField(max_length=4)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "token"


class KeptReply(TenantModel):
    """The reply to a POST that had an idempotency key."""

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="+")
    key = models.CharField(max_length=255)
    fingerprint = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField()
    body = Ciphertext()
    time = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("membership", "key", name="one_kept_reply")]
        indexes = [models.Index("workspace", "time", name="kept_replies_by_age")]


class AuditEntry(TenantModel):
    time = models.DateTimeField(db_default=Now())
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=60)
    summary = models.TextField()
    details = models.JSONField(default=dict)

    class Meta:
        verbose_name_plural = "audit entries"


# Django finds an app's tables through this module.
import accounts.cluster.models  # noqa: E402
import accounts.notifications.models  # noqa: E402, F401
