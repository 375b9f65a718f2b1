"""The command line: selects a command, and converts its exceptions to a message and an exit status."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from pipeline import __version__
from pipeline.escaping import escape_unprintable

# A command's module has `add_arguments(parser)` and `main(args) -> int`, and is imported only when it is the one run.
_COMMANDS = {
    "run": ("pipeline.cli.run", "find the text in images, PDFs and videos, and read it"),
    "detect": ("pipeline.cli.run", "find lines, words and text pixels, without reading them"),
    "read": ("pipeline.cli.run", "read images that are already cropped to a word or a line"),
    "serve": ("pipeline.cli.serve", "serve the reader over HTTP, with a web page"),
    "evaluate": ("pipeline.cli.evaluate", "score the reader, or saved results, on a public data set"),
    "train": ("pipeline.cli.train", "train or fine-tune the recognizer or the detector"),
}
_GC_THRESHOLD = 20_000  # allocations; at Python's default of 700 the collector runs many times during imports


def run_process() -> NoReturn:
    """Run the command line as a process of its own."""
    gc.set_threshold(_GC_THRESHOLD)
    status = main()
    gc.freeze()  # The interpreter would otherwise search all its objects for cycles as it exits.
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 0, 1 if an input failed, 2 for wrong usage."""
    argv = sys.argv[1:] if argv is None else list(argv)
    warnings.filterwarnings("ignore", module=r"PIL\.")  # They concern metadata that is not used.
    try:
        args = _build_parser(argv[0] if argv else None).parse_args(argv)
        status: int = import_module(_COMMANDS[args.command][0]).main(args)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        return 141
    except (OSError, ValueError) as error:
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        print(f"error: {escape_unprintable(message)}", file=sys.stderr)
        return 2


def _build_parser(command_name: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m pipeline" if sys.argv[0].endswith("__main__.py") else "scene-text",
        description="Finds and reads the text in images.",
        epilog="Each command has its own --help. To start: python -m pipeline run scene.jpg",
    )
    parser.add_argument("--version", action="version", version=f"scene-text {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == command_name:
            import_module(module).add_arguments(command)
    return parser
