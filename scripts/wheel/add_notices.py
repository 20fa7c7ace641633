"""Adds to an unpacked wheel the licence of each library that it holds, and an index of them.

    add_notices.py UNPACKED_WHEEL CONDA_PREFIX

It fails if the wheel holds a library that LIBRARIES does not list. Read a new library's licence
before you list it: the wheel may hold none that is only under the GPL.
"""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Library:
    name: str
    licence: str
    # Matches its shared objects. One that has none is compiled into the programs from headers.
    files: str | None = None
    # The package that it came from: Debian's, or else conda-forge's.
    debian: str | None = None
    conda: str | None = None


LIBRARIES = [
    Library("Abseil", "Apache-2.0", "libabsl_.*", debian="libabsl-dev"),
    Library("c-ares", "MIT", "libcares", debian="libc-ares2"),
    Library("CivetWeb", "MIT", "libcivetweb(-cpp)?", debian="libcivetweb1"),
    Library("CLI11", "BSD-3-Clause", debian="libcli11-dev"),
    Library("Eigen", "MPL-2.0", debian="libeigen3-dev"),
    Library("FLINT", "LGPL-3.0-or-later", "libflint", conda="libflint"),
    Library("fmt", "MIT", "libfmt", debian="libfmt-dev"),
    Library("GMP", "LGPL-3.0-or-later", "libgmp", conda="gmp"),
    Library(
        "gRPC", "Apache-2.0", r"lib(grpc(\+\+)?|gpr|upb|address_sorting)", debian="libgrpc++-dev"
    ),
    Library("Highway", "Apache-2.0", "libhwy", debian="libhwy-dev"),
    Library("MPFR", "LGPL-3.0-or-later", "libmpfr", conda="mpfr"),
    Library("nlohmann-json", "MIT", debian="nlohmann-json3-dev"),
    Library("ONNX", "Apache-2.0", "libonnx_proto", debian="libonnx-dev"),
    Library("OpenSSL", "Apache-2.0", "lib(crypto|ssl)", debian="libssl-dev"),
    Library("prometheus-cpp", "MIT", "libprometheus-cpp-.*", debian="prometheus-cpp-dev"),
    Library("Protobuf", "BSD-3-Clause", "libprotobuf", debian="libprotobuf-dev"),
    Library("RE2", "BSD-3-Clause", "libre2", debian="libre2-dev"),
    Library("spdlog", "MIT", debian="libspdlog-dev"),
    Library("zlib", "Zlib", "libz", debian="zlib1g-dev"),
]

INDEX = """\
This wheel holds the libraries below. Each has its notice in a file of its name, and its source
in the package that is named. The shared objects in tensorwell.libs may be replaced by your own.

"""


def debian_notice(package: str) -> tuple[str, str]:
    """The package's origin, and its copyright file with the common licences that it refers to."""
    query = ["dpkg-query", "--show", "--showformat=${source:Package} ${source:Version}", package]
    origin = "Debian's " + subprocess.check_output(query, text=True)
    notice = Path("/usr/share/doc", package, "copyright").read_text()
    common = sorted(set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice)))
    return origin, notice + "".join(f"\n==== {p} ====\n\n{Path(p).read_text()}" for p in common)


def conda_notice(package: str, prefix: Path) -> tuple[str, str]:
    """The package's origin, and all its licence files."""
    (path,) = prefix.glob(f"conda-meta/{package}-[0-9]*.json")
    record = json.loads(path.read_text())
    files = sorted(Path(record["extracted_package_dir"], "info/licenses").iterdir())
    notice = "".join(f"==== {file.name} ====\n\n{file.read_text()}\n" for file in files)
    return f"conda-forge's {package} {record['version']} ({record['build']})", notice


def library_of(shared_object: Path) -> Library:
    stem = re.sub(r"-[0-9a-f]{8}\.so.*", "", shared_object.name)  # auditwheel adds a hash.
    for library in LIBRARIES:
        if library.files and re.fullmatch(library.files, stem):
            return library
    sys.exit(f"the wheel holds {shared_object.name}, which {__file__} does not list")


def main(wheel: Path, conda_prefix: Path) -> None:
    bundled = {library_of(path) for path in (wheel / "tensorwell.libs").iterdir()}
    (metadata,) = wheel.glob("*.dist-info")
    folder = metadata / "licenses" / "third-party"
    folder.mkdir(parents=True)
    index = INDEX
    for library in LIBRARIES:
        if library.files and library not in bundled:
            continue
        if library.debian:
            origin, notice = debian_notice(library.debian)
        else:
            origin, notice = conda_notice(str(library.conda), conda_prefix)
        (folder / f"{library.name}.txt").write_text(notice)
        index += f"{library.name:16}{library.licence:20}{origin}\n"
    (folder / "README.txt").write_text(index)
    print(index)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
