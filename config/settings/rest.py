REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["accounts.api.authentication.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["accounts.api.permissions.HasPermission"],
    "DEFAULT_PAGINATION_CLASS": "accounts.api.pagination.ResultsAndNext",
    "DEFAULT_PARSER_CLASSES": ["accounts.api.parsers.JSONObjectParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "accounts.api.schema.WorkspaceSchema",
    "EXCEPTION_HANDLER": "accounts.api.errors.error_response",
    "DATETIME_FORMAT": "iso-8601",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Tradehelm",
    "DESCRIPTION": "Create a token under API tokens, and send it as `Authorization: Bearer TOKEN`.",
    "VERSION": "1",
    # Pydantic describes an optional field in a way that 3.0 does not allow.
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/frontend/icon.svg",
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "accounts.api.schema.state_object_limits",
    ],
    "ENUM_NAME_OVERRIDES": {
        "DeliveryStatus": "accounts.notifications.models.DeliveryStatus",
        "NotificationKind": "accounts.notifications.models.NotificationKind",
        "ReportKind": "agents.reports.models.ReportKind",
        "AgentStatus": "agents.models.AgentStatus",
        "BacktestStatus": "backtests.models.BacktestStatus",
        "ScreenStatus": "market.screening.models.ScreenStatus",
        "AgentKind": "agents.models.AgentKind",
        "ExecutorKind": "risk.executors.api.KIND_NAMES",
        "MemoryKind": "memory.models.MemoryKind",
    },
}
