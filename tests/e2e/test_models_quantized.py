"""`reinit --preset realistic` on quantised checkpoints, each read as its library reads it."""

import json
import math

import numpy as np
import pytest
from model_files import attempt, split

LAYER = "model.layers.0.mlp.up_proj."
OUT, IN = 256, 512
STORAGE = {
    "I64": "<i8",
    "I32": "<i4",
    "F32": "<f4",
    "F16": "<f2",
    "I8": "i1",
    "U8": "u1",
    "F8_E4M3": "u1",
}
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])


def e4m3(codes):
    exponent, fraction = (codes >> 3 & 15).astype(int), (codes & 7) / 8
    size = np.where(exponent == 0, fraction * 2.0**-6, (1 + fraction) * 2.0 ** (exponent - 7))
    return np.where(codes & 127 == 127, np.nan, np.where(codes >> 7, -size, size))


def unpack(words, bits=4):
    codes = (
        words.astype("i8")[..., None] >> np.arange(0, 8 * words.itemsize, bits) & (1 << bits) - 1
    )
    return codes.reshape(*words.shape[:-1], -1)


def spread(scales):
    """One for each element of the matrix."""
    scales = np.atleast_2d(scales).astype("f8")
    return scales.repeat(OUT // scales.shape[0], 0).repeat(IN // scales.shape[1], 1)


def gptq(bits=4, group=128, less=1, **settings):
    groups, per_word = math.ceil(IN / group), 32 // bits
    parts = {
        "qweight": ("I32", IN // per_word, OUT),
        "qzeros": ("I32", groups, OUT // per_word),
        "scales": ("F16", groups, OUT),
        "g_idx": ("I32", IN),
    }

    def read(t):
        zeros = unpack(t["qzeros"], bits) + less
        assert (zeros == 1 << bits - 1).all() == settings.get("sym", True)
        assert np.array_equal(np.sort(t["g_idx"]), np.arange(IN) // group)
        assert (np.diff(t["g_idx"]) < 0).any() == settings.get("desc_act", False)
        return (unpack(t["qweight"].T, bits).T - zeros[t["g_idx"]]) * t["scales"][
            t["g_idx"]
        ].astype("f8")

    return {"quant_method": "gptq", "bits": bits, "group_size": group, **settings}, parts, read


def read_awq(t):
    order = np.arange(OUT).reshape(-1, 2, 4).transpose(0, 2, 1).ravel()
    codes, zeros = (unpack(t[key])[:, order].T for key in ("qweight", "qzeros"))
    return (codes - spread(zeros)) * spread(t["scales"].T)


def compressed(**weights):
    return {
        "quant_method": "compressed-tensors",
        "config_groups": {"group_0": {"weights": weights}},
    }


def packed(bits, symmetric):
    parts = {
        "weight_packed": ("I32", OUT, IN * bits // 32),
        "weight_scale": ("F16", OUT, 4),
        "weight_shape": ("I64", 2),
    }
    if not symmetric:
        parts["weight_zero_point"] = ("I32", OUT * bits // 32, 4)

    def read(t):
        assert t["weight_shape"].tolist() == [OUT, IN]
        zeros = 1 << bits - 1 if symmetric else spread(unpack(t["weight_zero_point"].T, bits).T)
        return (unpack(t["weight_packed"], bits) - zeros) * spread(t["weight_scale"])

    return compressed(num_bits=bits, group_size=128, symmetric=symmetric), parts, read


def read_powers(t):
    assert (np.frexp(t["weight_scale_inv"])[0] == 0.5).all()
    return t["weight"] * spread(t["weight_scale_inv"])


FP8, FP4 = ("F8_E4M3", OUT, IN), ("U8", OUT, IN // 2)
SCHEMES = {
    "gptq": gptq(),
    "gptq with zeros, shuffled": gptq(sym=False, desc_act=True),
    "gptq with a short group": gptq(group=96),
    "gptq v2": gptq(less=0, checkpoint_format="gptq_v2"),
    "gptq of 2 bits": gptq(bits=2),
    "gptq of 8 bits": gptq(bits=8, sym=False),
    "gptq with no config": (None, *gptq()[1:]),
    "awq": (
        {"quant_method": "awq", "version": "GEMM"},
        {
            "qweight": ("I32", IN, OUT // 8),
            "qzeros": ("I32", 4, OUT // 8),
            "scales": ("F16", 4, OUT),
        },
        read_awq,
    ),
    "fp8 per tensor": (
        {"quant_method": "fp8"},
        {"weight": FP8, "weight_scale": ("F32",), "input_scale": ("F32",)},
        lambda t: t["weight"] * t["weight_scale"],
    ),
    "fp8 under powers of two": (
        {"quant_method": "fp8", "scale_fmt": "ue8m0"},
        {"weight": FP8, "weight_scale_inv": ("F32", 16, 32)},
        read_powers,
    ),
    "mxfp8": (
        {"quant_method": "mxfp8"},
        {"weight": FP8, "weight_scale": ("U8", OUT, 16)},
        lambda t: t["weight"] * 2 ** (spread(t["weight_scale"]) - 127),
    ),
    "mxfp4": (
        {"quant_method": "mxfp4"},
        {"weight_blocks": ("U8", OUT, 16, 16), "weight_scales": ("U8", OUT, 16)},
        lambda t: E2M1[unpack(t["weight_blocks"])] * 2.0 ** (t["weight_scales"][..., None] - 127.0),
    ),
    "nvfp4 of modelopt": (
        {"quant_algo": "NVFP4"},
        {"weight": FP4, "weight_scale": ("F8_E4M3", OUT, 32), "weight_scale_2": ("F32",)},
        lambda t: E2M1[unpack(t["weight"])] * spread(t["weight_scale"]) * t["weight_scale_2"],
    ),
    "nvfp4 of compressed-tensors": (
        compressed(num_bits=4, type="float"),
        {
            "weight_packed": FP4,
            "weight_scale": ("F8_E4M3", OUT, 32),
            "weight_global_scale": ("F32", 1),
        },
        lambda t: (
            E2M1[unpack(t["weight_packed"])] * spread(t["weight_scale"]) / t["weight_global_scale"]
        ),
    ),
    "int8": (
        compressed(num_bits=8),
        {"weight": ("I8", OUT, IN), "weight_scale": ("F16", OUT, 1)},
        lambda t: t["weight"] * spread(t["weight_scale"]),
    ),
    "int8 with zeros": (
        compressed(num_bits=8, symmetric=False),
        {
            "weight": ("I8", OUT, IN),
            "weight_scale": ("F16", OUT, 1),
            "weight_zero_point": ("I8", OUT, 1),
        },
        lambda t: (t["weight"] - spread(t["weight_zero_point"])) * spread(t["weight_scale"]),
    ),
    "packed int4": packed(4, symmetric=True),
    "packed int4 with zeros": packed(4, symmetric=False),
    "packed int8": packed(8, symmetric=True),
}


def write_header(folder, settings, parts):
    header, end = {}, 0
    for leaf, (dtype, *shape) in parts.items():
        start, end = end, end + math.prod(shape) * np.dtype(STORAGE[dtype]).itemsize
        header[LAYER + leaf] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    folder.mkdir()
    (folder / "model.safetensors.json").write_text(json.dumps(header))
    if settings:
        (folder / "config.json").write_text(json.dumps({"quantization_config": settings}))
    return folder


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_layer_stands_for_the_float_matrix(cli, tmp_path, scheme):
    """From a header alone, so nothing of a source can be in it."""
    settings, parts, read = SCHEMES[scheme]
    model = write_header(tmp_path / "in", settings, parts)
    cli.ok("reinit", model, "-o", tmp_path / "out", "--preset=realistic", "--header-only")
    header, data = split(tmp_path / "out/model.safetensors")
    tensors = {}
    for leaf, (dtype, *shape) in parts.items():
        raw = np.frombuffer(
            data[slice(*header[LAYER + leaf]["data_offsets"])], STORAGE[dtype]
        ).reshape(shape)
        tensors[leaf] = e4m3(raw) if dtype == "F8_E4M3" else raw
    weight = read(tensors)
    # One scale may be 15% off, and powers of two round.
    assert weight.size == OUT * IN and weight.std() == pytest.approx(IN**-0.5, rel=0.2)
    assert abs(weight.mean()) < 0.02 * weight.std()
    for leaf, tensor in tensors.items():
        if "scale" in leaf:
            assert tensor.min() > 0 and np.unique(tensor).size >= min(tensor.size, 3)


@pytest.mark.parametrize(
    ("settings", "parts", "named"),
    [
        ({"quant_method": "bitsandbytes"}, {"weight": FP4}, "bitsandbytes"),
        ({"quant_method": "awq", "version": "gemv"}, {"weight": FP4}, "gemv"),
        ({"quant_method": "gptq", "checkpoint_format": "marlin"}, {"weight": FP4}, "marlin"),
        (compressed() | {"format": "marlin-24"}, {"weight": FP4}, "marlin-24"),
        ({"quant_method": "awq", "format": "gemv"}, {"weight": FP4}, "gemv"),
        (
            {"quant_method": "modelopt", "quant_algo": "W4A16_AWQ"},
            {"weight": FP4, "weight_scale": ("F32", OUT, 4)},
            "W4A16_AWQ",
        ),
        ({"bits": 4}, {"weight": FP4}, "no quant_method"),
        (
            None,
            {"qweight": ("I32", 48, OUT), "qzeros": ("I32", 4, 24), "scales": ("F16", 4, OUT)},
            "not of 3",
        ),
        (
            None,
            {"qweight": ("I32", 64, 7), "qzeros": ("I32", 4, 32), "scales": ("F16", 4, OUT)},
            "do not fit",
        ),
        (None, {"weight": FP4, "weight_scale": ("F32", OUT, 4)}, "neither MXFP4 nor NVFP4"),
    ],
)
def test_an_unknown_scheme_is_refused_by_name(cli, tmp_path, settings, parts, named):
    model = write_header(tmp_path / "in", settings, parts)
    done = attempt(cli, "reinit", model, "--dry-run", "--preset=realistic", "--header-only")
    assert done.returncode and named in done.stderr
