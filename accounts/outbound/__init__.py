"""Requests to addresses that tenants give: models, webhooks and the like."""
