"""A model's config, and the files beside it."""

from __future__ import annotations

import argparse
import json
import re
from dataclasses import dataclass
from pathlib import Path

from . import configs, listing
from .configs import Config
from .listing import Listing

CONFIG_FILE = "config.json"
GENERATION_FILE = "generation_config.json"
_TOKENIZER = r"tokenizer\.(json|model)|vocab\.|tekken|s(entence)?piece|tiktoken"


@dataclass
class Source:
    files: dict[str, Path]
    """What the dummy's folder gets, by name. Of these, `make` copies those with no weights."""
    contents: dict[str, Config]
    """Those of them that may have to change."""
    listing: Listing
    dtype: str
    code: Path | None
    """The folder of the model's own code, if the user trusts it."""

    @classmethod
    def read(cls, options: argparse.Namespace) -> Source:
        is_folder = options.config.is_dir()
        config_file = options.config / CONFIG_FILE if is_folder else options.config
        folder = config_file.parent
        # A config of another name may lie among the files of other models.
        is_own_folder = config_file.name == CONFIG_FILE
        files = {
            path.name: path
            for path in (folder.iterdir() if is_own_folder else ())
            if (is_folder or path.name == configs.MODELOPT_FILE)
            and path.is_file()
            and ".safetensors" not in path.name
            and not path.name.startswith(".")
        } | {CONFIG_FILE: config_file}
        editable = files.keys() & {CONFIG_FILE, configs.MODELOPT_FILE}
        editable |= files.keys() & {GENERATION_FILE} if options.tiny else set()
        contents = {name: configs.load(files[name]) for name in editable}
        if not {"model_type", "_class_name"} & contents[CONFIG_FILE].keys():
            raise ValueError(
                f"{config_file} has neither the model_type of transformers nor the _class_name of"
                " diffusers"
            )
        stated = configs.set_dtype(contents[CONFIG_FILE], None)
        dtype = configs.set_dtype(contents[CONFIG_FILE], options.dtype)
        source = cls(files, contents, {}, dtype, folder if options.trust_remote_code else None)
        # An earlier dummy says nothing of the real checkpoint.
        if is_own_folder and not (folder / "tensorwell-manifest.json").exists():
            source.listing = {
                name: it._replace(dtype=dtype) if it and it.dtype == stated else it
                for name, it in listing.read(folder, source.stem).items()
            }
        return source

    @property
    def config(self) -> Config:
        return self.contents[CONFIG_FILE]

    @property
    def planned(self) -> Config:
        """The config with all that is known of its quantisation."""
        return configs.with_side_file(self.config, self.contents.get(configs.MODELOPT_FILE))

    @property
    def stem(self) -> str:
        """What the names of the weights' files start with."""
        return "model" if "model_type" in self.config else "diffusion_pytorch_model"

    @property
    def has_tokenizer(self) -> bool:
        return any(re.search(_TOKENIZER, name) for name in self.files)

    def changed_files(self) -> dict[str, Path]:
        """Those of which the dummy gets an edited copy."""
        return {
            name: path
            for name, path in self.files.items()
            if name in self.contents and not _is_utf8_of(path, self.contents[name])
        }

    def lay_out(self, folder: Path) -> None:
        """Puts the files into an empty folder. Those that need no change stay as they are."""
        changed = self.changed_files()
        for name, path in self.files.items():
            if name in changed:
                (folder / name).write_text(json.dumps(self.contents[name], indent=2) + "\n")
            else:
                (folder / name).symlink_to(path.resolve())


def _is_utf8_of(path: Path, content: Config) -> bool:
    return json.detect_encoding(path.read_bytes()) == "utf-8" and content == configs.load(path)
