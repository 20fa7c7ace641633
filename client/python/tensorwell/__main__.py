"""`python -m tensorwell`: the commands that need Python's libraries."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from . import _dummy
from ._base.text import printable


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tensorwell")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _dummy.add_arguments(
        commands.add_parser("dummy", help=_dummy.SUMMARY, description=_dummy.SUMMARY)
    )
    options = parser.parse_args(arguments)
    try:
        return _dummy.run(options)
    except ImportError as error:
        print(
            f"tensorwell: {error}; dummy needs torch, and transformers or diffusers",
            file=sys.stderr,
        )
    except (OSError, ValueError) as error:
        print(f"tensorwell: {printable(str(error))}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1


if __name__ == "__main__":
    sys.exit(main())
