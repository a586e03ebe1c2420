from accounts.retention import Rule, rules
from market.context.models import ArticleDigest, Snapshot

rules += [
    Rule("snapshots", lambda before: Snapshot.objects.filter(stored_at__lt=before)),
    Rule("snapshots", lambda before: ArticleDigest.objects.filter(stored_at__lt=before)),
]
