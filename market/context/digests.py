"""A model's summary and sentiment of each article, paid for once."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from uuid import UUID

from accounts.tenancy import workspace_scope
from market.context.items import Item, content_hash, one_line, time_of
from market.context.models import ArticleDigest
from market.context.outages import note_outage, outage_of

logger = logging.getLogger(__name__)

# For each article, in order: a summary, and a sentiment from -1 to 1.
Digest = Callable[[list[Item]], Sequence[tuple[str, float]]]

_SUMMARY_LENGTH = 300
_AFTER_FAILURE = timedelta(minutes=1)


def add_digests(
    workspace_id: UUID, articles: list[Item], as_of: datetime, digest: Digest, model: str
) -> str:
    """Gives each article its `digest`, or None. Returns why any is None."""
    known = _stored(workspace_id, articles, as_of, model)
    new = [each for each in articles if each["hash"] not in known]
    service = f"digest {content_hash([str(workspace_id), model])}"
    cause = outage_of(service) if new else ""
    if new and not cause:
        try:
            rows = _ask(workspace_id, new, digest, model)
        except Exception as error:  # Whatever a model does, the articles can still be read.
            cause = f"The model gave no usable summaries ({type(error).__name__})."
            logger.warning("%s: %s", model, cause)
            note_outage(service, cause, _AFTER_FAILURE)
        else:
            with workspace_scope(workspace_id):
                ArticleDigest.objects.bulk_create(rows, ignore_conflicts=True)
                known = _stored(workspace_id, articles, as_of, model)
    for each in articles:
        each["digest"] = known.get(each["hash"])
    return cause


def _stored(
    workspace_id: UUID, articles: list[Item], as_of: datetime, model: str
) -> dict[str, Item]:
    # One that was written beside a later article could give that article away.
    rows = ArticleDigest.objects.within(workspace_id).filter(
        model=model, content_hash__in=[each["hash"] for each in articles], known_at__lte=as_of
    )
    with workspace_scope(workspace_id):
        return {
            row.content_hash: {"summary": row.summary, "sentiment": row.sentiment}
            for row in rows.order_by("-id")  # so that the first to be written stays in use
        }


def _ask(
    workspace_id: UUID, articles: list[Item], digest: Digest, model: str
) -> list[ArticleDigest]:
    replies = digest([dict(each) for each in articles])
    rows = []
    for each, (summary, sentiment) in zip(articles, replies, strict=True):
        if not isinstance(summary, str) or not -1 <= sentiment <= 1:
            raise ValueError("not a summary and a sentiment")
        rows.append(
            ArticleDigest(
                workspace_id=workspace_id,
                model=model,
                content_hash=each["hash"],
                known_at=max(map(time_of, articles)),
                summary=one_line(summary, _SUMMARY_LENGTH),
                sentiment=float(sentiment),
            )
        )
    return rows
