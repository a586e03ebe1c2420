from decimal import Decimal
from typing import Any

from django.db import models


class Exact(models.Field):
    """A `numeric` with no fixed scale: rounding would make paper differ from backtests."""

    def db_type(self, connection: Any) -> str:
        return "numeric"

    def to_python(self, value: Any) -> Decimal | None:
        return None if value is None else Decimal(value)
