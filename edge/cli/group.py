"""The command group of both programs: the one place where a failure becomes an exit status."""

import pkgutil
from importlib import import_module
from typing import Any, cast

import click

from edge.base.errors import EdgeError
from edge.cli.terminal import complain


class Commands(click.Group):
    """Each module of `package` is a command, imported only when it is called for a quick start."""

    def __init__(self, package: str, **settings: Any) -> None:
        super().__init__(**settings)
        self._package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(import_module(self._package).__path__)
        return sorted(module.name.replace("_", "-") for module in modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"{self._package}.{cmd_name.replace('-', '_')}")
        return cast(click.Command, module.command)

    def invoke(self, ctx: click.Context) -> object:
        import cv2  # Only now, once `process.tune` has made its settings.

        try:
            return super().invoke(ctx)
        except EdgeError as error:
            complain(str(error))
            ctx.exit(error.exit_status)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone.
        except OSError as error:
            complain(f"{error.filename or 'A file'} cannot be used ({error.strerror or error}).")
        except (MemoryError, cv2.error) as error:
            if isinstance(error, cv2.error) and error.code != cv2.Error.StsNoMem:
                raise
            complain("There is not enough memory: close other programs or use smaller images.")
        raise click.exceptions.Exit(1)
