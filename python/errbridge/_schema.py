"""The JSON Schema of `Error.to_dict()`."""

import json
from pathlib import Path
from typing import Any


def json_schema() -> dict[str, Any]:
    """The JSON Schema, in draft 2020-12, of what `Error.to_dict()` returns."""
    schema: dict[str, Any] = json.loads(Path(__file__).with_name("error.schema.json").read_bytes())
    return schema
