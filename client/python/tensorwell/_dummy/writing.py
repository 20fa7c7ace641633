"""The steps from a source to a dummy."""

from __future__ import annotations

import argparse
import copy
import json
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .._transports import programs
from . import configs, cutting, listing, manifests, shrinking, tensors, trial
from .configs import MODELOPT_FILE, Config
from .skeleton import Skeleton, with_defaults
from .source import CONFIG_FILE, GENERATION_FILE, Source

_MOST_TINY_ELEMENTS = 1 << 29
_PREDICTION_PARTS = r"mtp|eh_proj"
# The engine adds these where the config suggests them, but a real checkpoint may do without.
_OPTIONAL_PARTS = r"[._](input_scale|g_idx)$"


def write_dummy(source: Source, options: argparse.Namespace) -> int:
    """Returns the exit status. Nothing is written before every check has passed."""
    if options.tiny and "model_type" not in source.config:
        raise ValueError("--tiny runs what it writes, which it can only for transformers")
    notes = []
    is_whole = not options.tiny and not options.layers
    if not (is_whole and any(re.search(_PREDICTION_PARTS, name) for name in source.listing)):
        notes += [
            f"set {key} to 0, since the dummy has no prediction layers"
            for key in configs.drop_prediction_layers(source.config)
        ]
    if is_whole:
        dummy = Dummy(source, options)
    elif options.tiny:
        dummy = _tiny(source, options)
    else:
        dummy = Dummy(Resizer(source).cut(options.layers), options)
    for name, path in dummy.source.changed_files().items():
        if (options.output / name).resolve() == path.resolve():
            cause = f"{str(path)!r} is an input, and would be changed; write another folder"
            print(f"tensorwell: {cause}", file=sys.stderr)
            return 2  # As the program does for any other file that would be lost.
    for note in notes + dummy.notes:
        print(f"tensorwell: {note}", file=sys.stderr)
    return dummy.make(options.output).returncode


def _tiny(source: Source, options: argparse.Namespace) -> Dummy:
    try:
        return _first_that_runs(Resizer(source).tiny(options.layers), options)
    except ValueError:
        if not (usual := shrinking.usual_settings(with_defaults(source.config, source.code))):
            raise
    source = replace(source, contents=source.contents | {CONFIG_FILE: source.config | usual})
    dummy = _first_that_runs(Resizer(source).tiny(options.layers), options)
    dummy.notes.append(f"set {json.dumps(usual)}, since the model did not run without")
    return dummy


def _first_that_runs(sources: Iterator[Source], options: argparse.Namespace) -> Dummy:
    errors = []
    for source in sources:
        try:
            dummy = Dummy(source, options)
            dummy.try_out()
        except ValueError as error:
            errors.append(error)
        else:
            return dummy
    raise errors[0]


class Resizer:
    """Smaller versions of a source."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._full = with_defaults(source.config, source.code)
        self._whole = self._probe(self._full)

    def cut(self, layers: int) -> Source:
        return self._source_of(*cutting.cut(self._full, self._whole, self._probe, layers))

    def tiny(self, layers: int | None) -> Iterator[Source]:
        """Those to try in turn."""
        config, kept = cutting.cut(self._full, self._whole, self._probe, layers, towers=True)
        for narrow in shrinking.narrowed(config, configs.quantization_of(self._source.planned)):
            source = self._source_of(narrow, kept)
            if not source.has_tokenizer:
                shrinking.shrink_vocabulary(narrow, source.contents.get(GENERATION_FILE, {}))
                source.contents[CONFIG_FILE] = self._as_written(narrow)
            yield source

    def _probe(self, config: Config) -> Skeleton:
        config = self._as_written(shrinking.with_few_experts(config))
        return Skeleton(config, self._source.dtype, self._source.code)

    def _as_written(self, config: Config) -> Config:
        return configs.with_changes(self._source.config, self._full, config)

    def _source_of(self, config: Config, kept: cutting.Kept) -> Source:
        contents = copy.deepcopy(self._source.contents) | {CONFIG_FILE: self._as_written(config)}
        if MODELOPT_FILE in contents:
            contents[MODELOPT_FILE] = cutting.renumbered(contents[MODELOPT_FILE], kept)
        names = cutting.renumbered(self._source.listing, kept)
        return replace(self._source, contents=contents, listing=names)


class Dummy:
    """A checkpoint that is planned, and yet to be written."""

    def __init__(self, source: Source, options: argparse.Namespace) -> None:
        self.source, self._options = source, options
        self.notes: list[str] = []
        skeleton = Skeleton(source.config, source.dtype, source.code)
        self._model_class = type(skeleton.model)
        if "model_type" in source.config and not source.config.get("architectures"):
            self.notes.append(
                f"the config has no architectures, so {self._model_class.__name__} is taken"
            )
        saved, config = skeleton.tensors(), source.planned
        size = sum(math.prod(tensor.shape) for tensor in saved.values())
        if options.tiny and size > _MOST_TINY_ELEMENTS:
            raise ValueError(f"cannot make the model tiny: {size:,} weights remain")
        if source.listing:
            saved, names = listing.follow(
                source.listing,
                saved,
                skeleton.loaded_as,
                config,
                self.notes,
                is_whole=not options.tiny and not options.layers,
                has_real_widths=not options.tiny,
            )
            # The listing has the scales of the cache, if there are any.
            config = configs.without(config, "kv_cache_scheme", "kv_cache_quant_algo")
        else:
            saved = tensors.as_quantizer_saves(saved, config)
        specs = tensors.plan(saved, skeleton.tables, config, options.seed, self.notes)
        if source.listing:
            specs = {
                k: v for k, v in specs.items() if k in names or not re.search(_OPTIONAL_PARTS, k)
            }
            if differing := sorted(names ^ specs.keys()):
                raise listing.mismatch(differing, "and its quantisation disagree on")
        self._manifest = manifests.of_shards(specs, source.stem, options.max_shard_size)

    def make(self, output: Path, *, quietly: bool = False) -> subprocess.CompletedProcess[str]:
        with tempfile.TemporaryDirectory() as companions:
            self.source.lay_out(Path(companions))
            return subprocess.run(
                [
                    programs.find("tensorwell"),
                    "make",
                    "-",
                    "-o",
                    output,
                    "--companions",
                    companions,
                ],
                input=json.dumps(self._manifest),
                capture_output=quietly,
                text=True,
                check=False,
            )

    def try_out(self) -> None:
        source = self.source
        if configs.quantization_of(source.planned) and not trial.can_load(source.config):
            self.notes.append(
                "transformers cannot load this scheme here, so floats were run instead"
            )
            contents = source.contents | {
                CONFIG_FILE: configs.without(source.config, *configs.QUANTIZATION_KEYS),
                MODELOPT_FILE: {},
            }
            Dummy(replace(source, contents=contents, listing={}), self._options).try_out()
            return
        with tempfile.TemporaryDirectory() as scratch:
            if (made := self.make(Path(scratch), quietly=True)).returncode:
                raise OSError(made.stderr.strip().removeprefix("tensorwell: "))
            trial.run(Path(scratch), self._model_class, source.code)
