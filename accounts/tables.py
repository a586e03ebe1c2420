"""Every table of a workspace, for what must forget none: measuring, exporting and closing."""

from django.apps import apps
from django.db.models import Model

from accounts.encryption import Ciphertext
from accounts.models import TenantModel

_HASHES_OF_SECRETS = {
    "accounts.ApiToken": "digest",
    "accounts.Invitation": "digest",
    "accounts.KeptReply": "fingerprint",
    "agents.SignalAddress": "digest",
}


def tenant_tables() -> list[type[TenantModel]]:
    return [model for model in apps.get_models() if issubclass(model, TenantModel)]


def secret_fields(model: type[Model]) -> set[str]:
    hashed = _HASHES_OF_SECRETS.get(model._meta.label)
    fields = model._meta.concrete_fields
    return {each.name for each in fields if isinstance(each, Ciphertext) or each.name == hashed}
