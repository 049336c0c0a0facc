"""The `bayes-horizon` program. Commands import what they need when they run, so help is quick."""

import gc
import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from bayes_horizon import __version__
from bayes_horizon.cli import commands
from bayes_horizon.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Bayesian time horizons of AI agents. Start with: bayes-horizon fit demo -o out

    Exit status: 0 done; 2 bad input, nothing written; 3 not converged, results marked.
    """


def main() -> None:
    """The program. Collecting garbage during its imports and at its exit would cost a second."""
    gc.set_threshold(1_000_000)
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()


def run(arguments: list[str]) -> None:
    try:
        app(arguments, prog_name="bayes-horizon")
    except InputError as error:
        from bayes_horizon.cli.console import tell

        tell(f"Error: {error}", style="red")
        sys.exit(2)
