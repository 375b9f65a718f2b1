"""The `run`, `detect` and `read` commands: their flags, and the checks that precede a batch."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from pipeline.batch.files import FileBatch, get_video_error
from pipeline.batch.jobs import JobConfig, is_stream
from pipeline.batch.local import THREAD_COUNT_VARIABLES
from pipeline.cli.options import add_reader_arguments, get_reader_options, parse_positive_number
from pipeline.escaping import escape_unprintable
from pipeline.input.paths import INPUT_SUFFIXES, STDIN, DirectorySearch, expand_wildcards, is_directory, read_path_list
from pipeline.input.video import DEFAULT_FPS, VIDEO_SUFFIXES
from pipeline.output import formats
from pipeline.output.artifacts import ARTIFACT_KINDS, ArtifactWriter
from pipeline.output.overwrite import InputPath, OverwritePolicy
from pipeline.output.paths import OutputNames
from pipeline.output.result_file import ResultFile
from pipeline.output.resume import RESUMABLE_FORMATS, ResumeState

_BINARY_SUFFIXES = {"icdar": ".zip", "pdf": ".pdf"}
_MAX_LISTED_SUFFIXES = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    task = parser.prog.split()[-1]
    parser.epilog = "Exit status: 0; 1 if any input failed (the others are still read); 2 for wrong usage."
    parser.set_defaults(fps=DEFAULT_FPS, match=None, **dict.fromkeys(ARTIFACT_KINDS))
    kinds = "images, PDFs" if task == "read" else "images, PDFs, videos"
    parser.add_argument("paths", nargs="*", metavar="PATH", help=f"{kinds}, directories, or - for standard input")
    parser.add_argument("--from-list", metavar="FILE", help="more paths, one to a line (- for standard input)")
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=formats.get_formats(task), help="default: by --output's suffix, else text")
    group.add_argument("-o", "--output", type=Path, metavar="FILE", help="write to FILE, not to standard output")
    if task != "read":
        parser.add_argument(
            "--fps", type=parse_positive_number, metavar="N", help="video frames to sample per second (default: 4)"
        )
        group.add_argument("--draw", type=Path, metavar="DIR", help="save each image with its text marked")
        group.add_argument("--mask", type=Path, metavar="DIR", help="save each image's text pixels, 255 on 0")
        group.add_argument("--crops", type=Path, metavar="DIR", help="add the rectified words and their labels to DIR")
        group.add_argument("--explain", type=Path, metavar="DIR", help="save an image of each stage")
        group.add_argument("--redact", type=Path, metavar="DIR", help="save a copy of each image with its text covered")
    if task == "run":
        group.add_argument("--match", metavar="REGEX", help="with --redact, cover only the words that match")
    existing_group = group.add_mutually_exclusive_group()
    existing_group.add_argument("--resume", action="store_true", help="continue a JSON or CSV --output")
    existing_group.add_argument("--overwrite", action="store_true", help="replace existing outputs (never an input)")
    add_reader_arguments(parser, detects=task != "read", reads=task != "detect")


def main(args: argparse.Namespace) -> int:
    if args.workers == 1 and "numpy" not in sys.modules:  # BLAS reads its thread count once, on import.
        os.environ.update(dict.fromkeys(THREAD_COUNT_VARIABLES, "1"))
    format = formats.select_format(args.command, args.format, args.output)
    _check_usage(args, format)
    directories = {kind: directory for kind in ARTIFACT_KINDS if (directory := getattr(args, kind))}
    options = get_reader_options(args)
    config = JobConfig(args.command, options, artifact_kinds=tuple(directories), fps=args.fps, match=args.match)
    given_paths = _collect_paths(args)
    inputs = _search_inputs(given_paths, config, format)
    _check_format_inputs(format, inputs)
    formats.check_inputs(format, inputs)
    policy = OverwritePolicy(_list_protected_paths(args, inputs), args.overwrite)

    with ExitStack() as stack:
        result_file = None
        is_resuming = False
        if args.output:
            row_options = options | ({"fps": args.fps} if args.fps != DEFAULT_FPS else {})
            row_options |= {"match": args.match} if args.match else {}
            result_file = stack.enter_context(
                closing(ResultFile(args.output, format, config.task, row_options, policy))
            )
            is_resuming = args.resume and result_file.load_state(inputs)
            if not is_resuming:
                result_file.check_replaceable()
        state = result_file.state if result_file else ResumeState()
        artifacts = stack.enter_context(closing(ArtifactWriter(directories, policy, is_resuming)))
        names = OutputNames(inputs) if directories or format == "icdar" else None
        if names:
            artifacts.check_directories(filter(is_directory, given_paths))
            artifacts.check_files(inputs, names, args.output)

        stdin_data = sys.stdin.buffer.read() if STDIN in inputs else None
        batch = stack.enter_context(closing(FileBatch(inputs, config, format, state, stdin_data)))
        batch.start_workers(args.workers, args.cluster)  # Bad options end the command here, before any file changes.
        artifacts.create_directories()
        file = result_file.open_for_writing() if result_file else sys.stdout.buffer
        if state.failure_count:
            _print_message(f"{args.output}: {state.failure_count} of the inputs read earlier had failed")
        sink = formats.Sink(
            file,
            config.task,
            batch=inputs != args.paths[:1],
            appending=state.length > 0,
            columns=state.columns,
            get_source=lambda row: (stdin_data or b"") if row.image == STDIN else str(row.image),
        )
        with formats.open_writer(format, sink) as write_row:
            failure_count = batch.write_results(write_row, artifacts, names)
    return 1 if failure_count or state.failure_count else 0


def _check_usage(args: argparse.Namespace, format: str) -> None:
    if [*args.paths, args.from_list].count(STDIN) > 1:
        raise ValueError("standard input (-) can be read only once")
    if args.resume and not (args.output and format in RESUMABLE_FORMATS):
        raise ValueError("--resume needs a JSON or CSV --output file")
    if format in _BINARY_SUFFIXES and not args.output and sys.stdout.isatty():
        raise ValueError(f"--format {format} is binary; add --output FILE{_BINARY_SUFFIXES[format]}")
    if args.match is not None:
        from pipeline.redaction import compile_pattern

        if not args.redact:
            raise ValueError("--match needs --redact DIR")
        compile_pattern(args.match)


def _check_format_inputs(format: str, inputs: list[str]) -> None:
    if format == "pdf" and (stream := next(filter(is_stream, inputs), None)):
        raise ValueError(f"--format pdf cannot read the pipe {stream} twice; pass it as standard input (-)")


def _collect_paths(args: argparse.Namespace) -> list[str]:
    paths = expand_wildcards(args.paths) if sys.platform == "win32" else args.paths
    paths = paths + (read_path_list(args.from_list) if args.from_list else [])
    if not paths:
        advice = f"{args.from_list} lists no paths" if args.from_list else "name an image or a directory"
        raise ValueError(f"nothing to read: {advice}")
    return paths


def _search_inputs(paths: list[str], config: JobConfig, format: str) -> list[str]:
    # With --redact, a video becomes a failed input, so that it is not assumed to be redacted.
    includes_videos = "redact" in config.artifact_kinds or not get_video_error(config, format)
    search = DirectorySearch(INPUT_SUFFIXES + (VIDEO_SUFFIXES if includes_videos else ()))
    inputs = search.expand_paths(paths)
    if search.skipped_counts:
        _print_message(_describe_skipped_files(search.skipped_counts))
    return inputs


def _describe_skipped_files(counts: Counter[str]) -> str:
    total = counts.total()
    frequent = counts.most_common(_MAX_LISTED_SUFFIXES)
    parts = [f"{count} {suffix or 'without a suffix'}" for suffix, count in frequent]
    if other_count := total - sum(count for _, count in frequent):
        parts.append(f"{other_count} others")
    return f"skipped {total} file{'s' if total > 1 else ''} that this command does not read: {', '.join(parts)}"


def _list_protected_paths(args: argparse.Namespace, inputs: list[str]) -> Iterator[InputPath]:
    """Yield every file that the command reads."""
    for path in filter(None, (*inputs, args.from_list, getattr(args, "lexicon", None))):
        yield 0 if path == STDIN else path
    for directory in filter(None, (getattr(args, "detector", None), getattr(args, "recognizer", None))):
        yield from Path(directory).rglob("*")


def _print_message(message: str) -> None:
    print(escape_unprintable(message), file=sys.stderr)
