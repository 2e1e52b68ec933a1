"""The ``entrotex`` command. Each subcommand imports what it needs when it runs."""

import atexit
import gc
import io
import logging
import os
import re
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import entrotex
from entrotex.cli.commands import evaluate, extract, map_, predict, study, train
from entrotex.cli.compare import compare
from entrotex.cli.console import say, tell
from entrotex.cli.demo import demo
from entrotex.cli.plugins import plugins
from entrotex.errors import CountWarning, EntrotexError

_INTERRUPTED = 130


class _Command(TyperCommand):
    """Refuses an option that takes one value and is given twice, where Typer keeps the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                ctx.fail(f"{option.opts[0]} takes one value, but was given {count} times")
        return super().parse_args(ctx, args)


app = typer.Typer(
    name="entrotex",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help is several times faster to print, and keeps [1,2] as it is
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in (demo, plugins, extract, compare, evaluate, study, train, predict, map_):
    _summary = (_command.__doc__ or "").partition("\n")[0]  # whole, where Typer would cut it short
    app.command(_command.__name__.rstrip("_"), cls=_Command, short_help=_summary)(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"entrotex {entrotex.__version__}")
        raise typer.Exit


@app.callback()
def _entrotex(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Measure the texture of images by entropy, and classify images with it."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 if all went well, 1 on an error, 2 on bad usage, 130 on Ctrl-C.

    Errors are one message. With ``ENTROTEX_TRACEBACK=1`` they keep their traceback.
    """
    if arguments is None:  # the process is ours
        _prepare_process()
    try:
        with _plain_warnings():
            app(args=arguments, prog_name="entrotex")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except Exception as error:
        if os.environ.get("ENTROTEX_TRACEBACK"):
            raise
        tell(f"Error: {_explain(error)}")
        sys.exit(1)


def _prepare_process() -> None:
    # A polite kill unwinds, so that temporary files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Searching scikit-learn's and SciPy's modules for garbage takes a quarter of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Decoders log what they then raise, and we report.
    for name in ("imagecodecs", "tifffile"):
        logging.getLogger(name).addHandler(logging.NullHandler())


def _explain(error: Exception) -> str:
    if isinstance(error, EntrotexError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error} (ENTROTEX_TRACEBACK=1 shows where)"


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each distinct warning once, without source lines."""
    seen: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        text = str(message)
        gist = re.sub(r"\d+", "", text) if issubclass(category, CountWarning) else text
        if gist not in seen:
            seen.add(gist)
            tell(f"Warning: {text}")

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
