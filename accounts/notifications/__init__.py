"""What a workspace is told: in the app, by email or chat, and by webhook."""

from typing import Any
from uuid import UUID


def notify(
    workspace_id: UUID,
    kind: str,
    title: str,
    body: str = "",
    link: str = "",
    key: str = "",
    **data: Any,
) -> None:
    """One insert, in the caller's transaction and scope. A worker does the rest after commit.

    `link` is a path of ours. A `key` that the workspace has had before does nothing.
    """
    # Django reaches this package while it is still loading the models.
    from accounts.notifications.posting import draft, post

    post([draft(workspace_id, kind, title, body, link, key, **data)])
