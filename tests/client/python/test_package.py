import inspect
import re
import subprocess
import sys

import pytest
from google.protobuf import descriptor_pb2

import tensorwell
from tensorwell._base import api, dtypes
from tensorwell._specs import operands


def api_in(path):
    """The descriptors and their comments, without the positions that vary with protoc."""
    files = descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file
    comments = []
    for file in files:
        comments += filter(None, (at.leading_comments for at in file.source_code_info.location))
        file.ClearField("source_code_info")
    return list(files), comments


def test_descriptor_set_matches_the_protos(repo, tmp_path):
    fresh = tmp_path / "api.binpb"
    command = ["protoc", "--include_imports", "--include_source_info", f"-o{fresh}"]
    subprocess.run([*command, "tensorwell/v1/service.proto"], cwd=repo / "proto", check=True)
    shipped = repo / "client/python/tensorwell/api.binpb"
    assert api_in(fresh) == api_in(shipped), "run scripts/update_python_api.sh"


def test_short_names_of_dtypes_are_the_engines(repo):
    rows = re.findall(r'\{"(\w+)", v1::(\w+)\}', (repo / "core/tensor/dtype.cc").read_text())
    assert {short: name.lower() for short, name in rows} == dtypes.SHORT_NAMES
    assert tensorwell.Client.in_process().range(2, dtype="FP16").dtype == "float16"


def test_versions_agree(repo):
    project = re.search(r"project\(tensorwell VERSION (\S+)", (repo / "CMakeLists.txt").read_text())
    assert tensorwell.__version__ == project[1]
    pure, bundling = (project_of(repo / folder)["project"] for folder in ("client/python", "."))
    assert pure["version"] == project[1]
    for key in ("version", "requires-python", "dependencies", "entry-points"):
        assert pure[key] == bundling[key]


def project_of(folder):
    return pytest.importorskip("tomllib").loads((folder / "pyproject.toml").read_text())


def test_every_strategy_has_a_method_with_all_its_parameters():
    for strategy in api.TensorSpec.DESCRIPTOR.oneofs_by_name["strategy"].fields:
        method = getattr(tensorwell.Client, strategy.name)
        fields = {
            re.sub("_u?int$|robabilities.*", "", field.name)
            for field in strategy.message_type.fields
        }
        if not operands.is_derived(api.TensorSpec(**{strategy.name: {}})):
            fields.add("shape")
        assert set(inspect.signature(method).parameters) == {"self", "options", *fields}
        assert method.__doc__


def test_every_dtype_has_a_row():
    values = api.Tensor.DESCRIPTOR.fields_by_name["dtype"].enum_type.values
    assert {value.number: value.name.lower() for value in values if value.number} == dtypes.NAMES


def test_names_in_safetensors_are_the_engines(cli, tmp_path):
    for stored, name in dtypes.SAFETENSORS_NAMES.items():
        cli(
            "fill",
            "constant",
            "--value=1",
            "--shape=2",
            "--dtype",
            name,
            "-o",
            tmp_path / "x.safetensors",
        )
        assert f'"{stored}"'.encode() in (tmp_path / "x.safetensors").read_bytes()


def imported_by(module):
    code = f"import sys, {module}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_optional_libraries_are_not_imported():
    assert not imported_by("tensorwell") & {"torch", "ml_dtypes", "dask", "pytest", "grpc"}


def test_the_plugin_costs_other_test_runs_nothing():
    assert not imported_by("pytest_tensorwell") & {"tensorwell", "grpc", "numpy"}
