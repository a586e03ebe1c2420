from allauth.account.models import EmailAddress
from django.db import transaction

from accounts.actions.invitations import checked_email
from accounts.models import User


@transaction.atomic
def ensure_user(email: str) -> User:
    """For the operator. A new user has no password until they reset it."""
    email = checked_email(email)
    user = User.objects.filter(email=email).first()
    if user is None:
        user = User.objects.create_user(email)
        EmailAddress.objects.create(user=user, email=email, primary=True, verified=True)
    return user
