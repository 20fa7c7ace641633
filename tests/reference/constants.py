"""The section "Constants": the numbers and lists of docs/spec/stream_constants.json, by name."""

import json
from pathlib import Path

FILE = Path(__file__).resolve().parents[2] / "docs/spec/stream_constants.json"
CONSTANTS = {
    name: float.fromhex(value) if isinstance(value, str) else [*map(float.fromhex, value)]
    for name, value in json.loads(FILE.read_text()).items()
}
