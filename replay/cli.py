"""The `streamnb` command: finds a subcommand, and turns its failures into one message."""

from __future__ import annotations

import gc
import importlib
import io
import os
import sys
from typing import Any

import click

from streamnb._schema.wording import use_wording, wording

from . import _interrupts
from ._escaping import printable
from ._messages import FlagWording

__all__ = ["main"]

_COMMANDS = (
    "replay",
    "evaluate",
    "predict",
    "inspect",
    "merge",
    "train",
    "consume",
    "serve",
    "history",
    "restore",
    "edit",
)


class _Commands(click.Group):
    """Imports only the subcommand that runs, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        name = f"{__package__}.commands.{cmd_name}"
        module = sys.modules.get(name) or _import_for_good(name)
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        before = wording()
        use_wording(FlagWording())
        try:
            with _interrupts.interruptible():
                result = super().invoke(ctx)
                sys.stdout.flush()
        except BrokenPipeError:
            _discard_output()
            ctx.exit(0)
        except KeyboardInterrupt:
            ctx.exit(_interrupts.exit_code())
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise click.UsageError(_printable_lines(error.format_message()), error.ctx) from error
        except OSError as error:
            place = "" if error.filename is None else f"{error.filename}: "
            raise click.ClickException(printable(f"{place}{error.strerror or error}")) from error
        except (ValueError, ImportError) as error:
            raise click.ClickException(_printable_lines(str(error))) from error
        finally:
            use_wording(before)
        return result


def _import_for_good(name: str) -> Any:
    """Modules live as long as the process, so searching them for garbage only takes time."""
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def _printable_lines(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))


def _discard_output() -> None:
    # Python flushes both streams once more as it exits, and would complain of the closed pipe.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())


@click.group(
    "streamnb",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="streamnb")
def main() -> None:
    """Naive Bayes for streams: evaluate, train and serve models on files and events."""
