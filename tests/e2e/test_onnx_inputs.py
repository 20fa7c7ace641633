"""`tensorwell inputs --preset realistic`."""

import numpy as np
import pytest
from model_files import attempt
from onnx_graphs import BOOL, FLOAT, INT32, INT64, MICROSOFT, Graph, learned, node

PAST = "past_key_values.0.key"


@pytest.fixture
def graph(cli, tmp_path):
    return Graph(cli, tmp_path)


@pytest.mark.parametrize(
    "formula, extent",
    [
        ("a + b", 10),
        ("a-b", 4),
        ("2*(a - 1) + b", 15),
        ("((a - 1)//b) + 1", 3),
        ("floor(a/2) + ceiling(b/2)", 5),
        ("Min(512, a + b, 9) % 5", 4),
        ("batch-size", 2),
        ("batch size", 2),
    ],
)
def test_extents_that_are_formulas(graph, formula, extent):
    graph.save([], {"p": (FLOAT, ["a"]), "q": (FLOAT, [formula])})
    flags = ["--shape=p=7", "--dim=*=2", *(["--dim=b=3"] if "batch" not in formula else [])]
    assert graph.inputs(*flags)["q"].shape == (extent,)


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--dim=a=1"], '--dim "b=N"'),
        (["--dim=a=1", "--dim=b=2"], '"a - b" is no whole number'),
        (["--dim=*=1", "--dim=c=2"], 'have no "c"'),
    ],
)
def test_a_formula_without_a_value_is_refused(cli, graph, flags, cause):
    graph.save([], {"x": (FLOAT, ["a - b"])})
    done = attempt(cli, "inputs", graph.path, "--preset=realistic", "--dry-run", *flags)
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize(
    "steps, ids",
    [
        ([node("Add", "two ids", "at")], range(18)),
        ([node("Sub", "ids two", "at")], range(2, 22)),
        ([node("Sub", "two ids", "at")], range(3)),
        ([node("Mul", "ids two", "a"), node("Add", "a two", "at")], range(9)),
        ([node("Div", "ids two", "at")], range(40)),
        ([node("Add", "ids fields", "at")], range(5)),
        ([node("Add", "ids two", "at"), node("Gather", "table ids", "other")], range(18)),
    ],
)
def test_ids_stay_inside_their_table_after_arithmetic(graph, steps, ids):
    weights = {"table": learned(20), "two": np.int64(2), "fields": np.int64([0, 15])}
    graph.save([*steps, node("Gather", "table at")], {"ids": (INT64, [1000, 2])}, weights)
    assert set(graph.inputs()["ids"].ravel()) == set(ids)


@pytest.mark.parametrize(
    "name, dtype, steps, value",
    [
        ("hidden", BOOL, [node("Where", "hidden never x", "s")], 0),
        ("padding_mask", BOOL, [node("Where", "padding_mask x never", "s")], 1),
        ("mask", BOOL, [node("Not", "mask", "a"), node("Where", "a x never", "s")], 0),
        ("mask", FLOAT, [node("Equal", "mask zero", "a"), node("Where", "a never x", "s")], 1),
        ("mask", FLOAT, [node("Add", "x mask", "s")], 0),
        ("mask", FLOAT, [node("Mul", "mask never", "a"), node("Add", "x a", "s")], 0),
        (
            "mask",
            FLOAT,
            [node("Sub", "one mask", "a"), node("Mul", "a never", "b"), node("Add", "x b", "s")],
            1,
        ),
    ],
)
def test_a_mask_hides_nothing(graph, name, dtype, steps, value):
    weights = {"never": np.float32(-1e9), "zero": np.float32(0), "one": np.float32(1)}
    inputs = {"x": (FLOAT, [4, 8]), name: (dtype, [4, 8])}
    got = graph.save([*steps, node("Softmax", "s")], inputs, weights).inputs()
    assert (got[name] == value).all() and graph.told == ""


def test_a_guess_from_a_masks_name_is_reported(graph):
    assert not graph.save([], {"key_padding_mask": (BOOL, [8])}).inputs()["key_padding_mask"].any()
    assert "guess" in graph.told


def decoder(graph, width, past="past", positions=64):
    inputs = {
        "input_ids": (INT64, ["batch", "seq"]),
        "attention_mask": (INT64, ["batch", width]),
        "position_ids": (INT64, ["batch", "seq"]),
        PAST: (FLOAT, ["batch", 2, past, 4]),
        "use_cache_branch": (BOOL, [1]),
    }
    return graph.save([node("Gather", "t position_ids")], inputs, {"t": learned(positions, 4)})


@pytest.mark.parametrize("width", ["past + seq", "past + 1", "total", "seq", None])
def test_a_decode_step(graph, width):
    got = decoder(graph, width).inputs()
    assert got["input_ids"].shape == (1, 1) and got[PAST].shape == (1, 2, 16, 4)
    assert got["attention_mask"].tolist() == [[1] * 17] and got["position_ids"].tolist() == [[16]]
    assert got["use_cache_branch"].all() and "past=16" in graph.told

    got = graph.inputs("--dim=past=5", "--dim=batch=2", "--dim=*=3")
    assert got["attention_mask"].shape == (2, 8)
    assert got["position_ids"].tolist() == [[5, 6, 7]] * 2

    got = graph.inputs("--dim=past=0", "--dim=seq=4")
    assert got["position_ids"].tolist() == [[0, 1, 2, 3]] and not got["use_cache_branch"].any()


def test_axes_that_must_agree_need_not_share_a_symbol(graph):
    inputs = {"input_ids": (INT64, ["s0", "s1"]), "attention_mask": (INT64, ["s2", "s3"])}
    inputs |= {"position_ids": (INT64, ["s4", "s5"]), "past_key": (FLOAT, ["s6", 2, "s7", 4])}
    inputs |= {"past_value": (FLOAT, [None, 2, "s8", 4])}
    got = graph.save([], inputs).inputs("--shape=input_ids=3,2", "--dim=s7=5")
    assert [each.shape for each in got.values()] == [(3, 2), (3, 7), (3, 2), *[(3, 2, 5, 4)] * 2]


def test_the_past_follows_from_a_given_total(graph):
    assert decoder(graph, "total").inputs("--dim=total=9")[PAST].shape == (1, 2, 8, 4)


def test_a_cache_of_fixed_size_holds_the_new_tokens(graph):
    got = decoder(graph, 32, past=32).inputs("--dim=seq=2")
    assert got["position_ids"].tolist() == [[30, 31]]


def test_a_past_longer_than_the_model_allows_is_reported(graph):
    assert decoder(graph, "total", positions=10).inputs()["position_ids"].tolist() == [[9]]
    assert "only 10 positions" in graph.told


def test_an_encoders_inputs_are_no_part_of_the_past(graph):
    inputs = {
        "decoder_input_ids": (INT64, ["batch", "seq"]),
        "attention_mask": (INT64, ["batch", "source_length"]),
        "past_key_values.0.encoder.key": (FLOAT, ["batch", 2, "source_length", 4]),
        "past_key_values.0.decoder.key": (FLOAT, ["batch", 2, "past", 4]),
    }
    got = graph.save([], inputs).inputs("--dim=past=3")
    assert [each.shape for each in got.values()] == [(1, 1), (1, 16), (1, 2, 16, 4), (1, 2, 3, 4)]


def test_a_decode_step_of_group_query_attention(graph):
    attention = node(
        "GroupQueryAttention",
        "q q q past_key past_value a b",
        "y k v",
        domain=MICROSOFT,
        num_heads=2,
        kv_num_heads=2,
    )
    inputs = {"input_ids": (INT64, ["batch", "seq"]), "a": (INT32, ["batch"]), "b": (INT32, [])}
    inputs |= dict.fromkeys(["past_key", "past_value"], (FLOAT, ["batch", 2, "past", 16]))
    graph.save([node("Gather", "t input_ids", "q"), attention], inputs, {"t": learned(50, 32)})
    got = graph.inputs()
    assert (got["a"].tolist(), got["b"]) == ([16], 17)
    assert np.isfinite(graph.run(got)).all()


def test_the_lengths_of_a_recurrent_operator(graph):
    nodes = [node("Transpose", "x", "t", perm=[1, 0, 2]), node("GRU", "t w r  n")]
    got = graph.save(nodes, {"x": (FLOAT, [3, 7, 5]), "n": (INT32, [3])}).inputs()
    assert got["n"].tolist() == [7] * 3


def test_lengths_by_name_follow_the_open_axis_of_their_tensor(graph):
    inputs = {"text": (INT64, ["n", 4]), "audio": (FLOAT, ["n", 80, "frames"])}
    inputs |= {"text_lens": (INT64, ["n"]), "audio_lengths": (INT64, ["n"])}
    got = graph.save([], inputs).inputs("--dim=n=2", "--dim=frames=9")
    assert (got["text_lens"].tolist(), got["audio_lengths"].tolist()) == ([4, 4], [9, 9])


@pytest.mark.parametrize("has_end", [True, False])
def test_offsets_cut_ids_into_bags_that_are_not_empty(graph, has_end):
    nodes = [
        node("Identity", "cuts", "all") if has_end else node("Concat", "cuts end", "all", axis=0),
        node("Gather", "all i", "start"),
        node("Gather", "all j", "stop"),
        node("Slice", "ids start stop", "bag"),
    ]
    cuts = graph.save(nodes, {"ids": (INT64, [40]), "cuts": (INT64, [8])}).inputs()["cuts"]
    ends = cuts if has_end else np.append(cuts, 40)
    assert ends[0] == 0 and ends[-1] == 40 and np.diff(ends).min() > 0


def test_offsets_and_lengths_of_bags_by_name(graph):
    inputs = {"a_indices": [40], "b_indices": [30], "b_offsets": [5], "a_lengths": [6]}
    got = graph.save([], {name: (INT64, shape) for name, shape in inputs.items()}).inputs()
    assert got["b_offsets"][-1] == 30 and got["a_lengths"].sum() == 40
