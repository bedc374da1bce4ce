"""The receipt: a versioned, metrics-only record of one audit. See schemas/receipt.schema.json."""

from typing import Any

Receipt = dict[str, Any]
