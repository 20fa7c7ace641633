"""The numbers that docs/spec/stream.md and its data file state."""

import math
import re
import struct

import numpy as np

from . import DTYPES, aes, fill
from . import functions as fn
from .constants import CONSTANTS
from .dtypes import Bounds
from .programs import REPO
from .words import Draw

PAGE = (REPO / "docs/spec/stream.md").read_text()
EXAMPLE = {"shape": [2, 3], "dtype": "BFLOAT16", "seed": 42, "name": "w", "normal": {"std": 0.02}}


def section(title):
    return PAGE.partition(f"# {title}\n")[2].partition("\n#")[0]


def table_in(title):
    """The cells of each row below the header."""
    rows = [line[2:-2] for line in section(title).splitlines() if line.startswith("| ")]
    return [row.split(" | ") for row in rows[1:]]


def hex_float(x):
    return re.sub(r"\.?0*p\+?", "p", float(x).hex())


def steps_of_the_example():
    label = b"tensorwell.v1" + struct.pack("<Q", 42) + b"normal\0w"
    draw = Draw(42, "normal", "w", [5])
    counter = struct.pack(">IIQ", 0, 0, 1)
    folded = draw.folded(1)[1].item()
    size = float(np.float32(folded)) * 2.0**-32
    point = fn.point(size)
    z = fn.standard_normal32(draw)
    element = Bounds(DTYPES["BFLOAT16"]).store(z, 0.0, 0.02).item()
    return {
        "label": [label.hex()],
        "key": [draw.key.hex()],
        "counter": [counter.hex()],
        "block": [aes.encrypt(draw.key, np.frombuffer(counter, np.uint8)[None]).tobytes().hex()],
        "word": [f"{draw.words(1).item():#010x}"],
        "folded word": [f"{folded:#010x}"],
        "tail": [hex_float(size)],
        "point": [hex_float(point)],
        "series": [hex_float(np.float32(a)) for a in fn.series(point)[:4]],
        "standard normal": [hex_float(z.item())],
        "scaled": [hex_float(np.float32(0.02 * z.item()))],
        "element": [hex_float(element)],
        "bytes": [fill(EXAMPLE, np.array([5])).hex()],
    }


def test_the_steps_of_the_worked_example():
    shown = {}
    for step, _, result in table_in("A worked example"):
        shown[step] = [text.replace(" ", "") for text in re.findall("`(.*?)`", result)]
        if about := re.search(r"about (\d\.(\d+))", result):
            assert round(float.fromhex(shown[step][0]), len(about[2])) == float(about[1])
    assert shown == steps_of_the_example()


def test_the_bytes_of_the_worked_example():
    assert f"\n {fill(EXAMPLE, np.arange(6)).hex(' ')}\n" in section("A worked example")


def test_the_table_of_floats():
    shown = {name.strip("`").upper(): cells for name, *cells in table_in("From elements to bytes")}
    assert shown.keys() == {name for name in DTYPES if "FLOAT" in name}
    for name, (exponent_bits, mantissa_bits, bias, highest, nan, infinity) in shown.items():
        dtype = DTYPES[name]
        sign_bits = dtype.lowest < 0
        assert sign_bits + int(exponent_bits) + int(mantissa_bits) == dtype.bits
        assert dtype.decode(int(bias) << int(mantissa_bits)) == 1
        assert eval(highest.strip("`").replace("^", "**")) == dtype.highest
        for cell, value, has in (
            (nan, math.nan, dtype.has_nan),
            (infinity, math.inf, dtype.has_infinity),
        ):
            assert cell == (f"`0x{dtype.encode([value])[::-1].hex()}`" if has else "none")


def test_the_page_uses_each_constant_and_no_other():
    formulas = "".join(re.findall(r"^```text\n(.*?)^```", PAGE, re.M | re.S))
    assert set(re.findall(r"\b[A-Z][a-z]\w+", formulas)) == CONSTANTS.keys()
