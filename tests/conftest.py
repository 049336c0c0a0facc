import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import bayes_horizon as bh
from bayes_horizon.cli.app import run as main
from bayes_horizon.output.spreadsheet import csv_text

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
# Test workers inherit this. They fill the cores already, and idle BLAS threads spin.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's data, which is never part of this project."""
    beside = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("DATA", beside))
    if not folder.is_dir():
        pytest.skip("the real data is absent: set DATA to its folder")
    return folder


def fitted_folder(tmp_path_factory, *arguments):
    folder = tmp_path_factory.mktemp("fit")
    with pytest.raises(SystemExit) as stop:
        main(["fit", *map(str, arguments), "-o", str(folder), "--no-report"])
    assert not stop.value.code
    return folder


@pytest.fixture(scope="session")
def metr_folder(real_data, tmp_path_factory):
    """Like every fitted folder here, it is shared: copy it before a command writes to it."""
    source = real_data / "metr-1.1" / "counts.csv"
    return fitted_folder(tmp_path_factory, source, "--since", "2023-01-01")


@pytest.fixture(scope="session")
def metr_fit(metr_folder):
    return bh.load(metr_folder)


@pytest.fixture(scope="session")
def old_metr_fit(real_data):
    folder = real_data / "metr-2025-01"
    return bh.fit(bh.read(folder / "runs.jsonl", release_dates=folder / "release_dates.yaml"))


@pytest.fixture(scope="session")
def terminal_bench_fit(real_data):
    return bh.fit(real_data / "terminal-bench-2" / "counts.csv")


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """The demo on a third of its families, which is far quicker to fit and refit."""
    demo, source = bh.read("demo"), tmp_path_factory.mktemp("demo") / "counts.csv"
    families = demo.cells["task_family"]
    source.write_text(csv_text(demo.where(families.isin(families.unique()[::3])).counts))
    return fitted_folder(tmp_path_factory, source)


@pytest.fixture(scope="session")
def demo_fit(demo_folder):
    return bh.load(demo_folder)


@pytest.fixture(scope="session")
def small_simulation():
    return bh.simulate(bh.lineage(8, last_minutes=200), bh.World(families=25, tasks=60))


@pytest.fixture(scope="session")
def small_fit(small_simulation):
    return bh.fit(small_simulation.data)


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
