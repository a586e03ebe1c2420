from typing import Any

from rest_framework.response import Response

from accounts.errors import Invalid, Refused


def error_response(error: Exception, context: dict[str, Any]) -> Response | None:
    """`{field: [causes]}` for bad input, and `{"detail": cause}` for anything else."""
    from rest_framework.views import exception_handler

    if isinstance(error, Invalid):
        return Response({error.field: [str(error)]}, error.status)
    if isinstance(error, Refused):
        return Response({"detail": str(error)}, error.status)
    return exception_handler(error, context)
