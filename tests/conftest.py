import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from bayes_horizon.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's data, which is never part of this project."""
    beside = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BAYES_HORIZON_DATA", beside))
    if not folder.is_dir():
        pytest.skip("the real data is absent: set BAYES_HORIZON_DATA to its folder")
    return folder


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run
