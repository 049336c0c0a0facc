"""The saved form of a fit: one netCDF file that plain ArviZ and xarray can open."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayes_horizon import __version__
from bayes_horizon.data.dataset import CELL_COLUMNS, Dataset
from bayes_horizon.errors import InputError
from bayes_horizon.files import staged
from bayes_horizon.model.diagnostics import Diagnostics
from bayes_horizon.model.spec import Spec
from bayes_horizon.results import Note

FORMAT = 1
FILE_NAME = "posterior.nc"
_LIBRARIES = ["numpy", "numba", "nutpie", "xarray", "arviz-stats", "pymc"]


class Contents(NamedTuple):
    """What a saved fit holds besides its draws."""

    data: Dataset
    spec: Spec
    seed: int
    diagnostics: Diagnostics


def as_tree(contents: Contents, posterior: xr.Dataset, sample_stats: xr.Dataset) -> xr.DataTree:
    data, spec, seed, diagnostics = contents
    successes = data.counts["n_successes"].to_numpy()
    tree = xr.DataTree.from_dict(
        {
            "posterior": posterior,
            "sample_stats": sample_stats,
            "observed_data": xr.Dataset(
                {"successes": ("cell", successes)}, {"cell": np.arange(len(successes))}
            ),
            "constant_data": xr.Dataset(
                {f"cell_{name}": ("row", data.cells[name].to_numpy()) for name in CELL_COLUMNS}
            ),
        }
    )
    versions = {"bayes-horizon": __version__} | {name: version(name) for name in _LIBRARIES}
    tree.attrs = {
        "format": FORMAT,
        "seed": str(seed),
        "suite": data.suite,
        "cheating": data.cheating,
        "errors": data.errors,
        "notes": json.dumps([note.model_dump() for note in data.notes]),
        "specification": spec.model_dump_json(),
        "diagnostics": diagnostics.model_dump_json(),
        "data_sha256": data.sha256,
        "versions": json.dumps(versions),
    }
    return tree


def write(tree: xr.DataTree, path: Path) -> None:
    with staged(path.parent) as scratch:
        tree.to_netcdf(scratch / path.name, engine="h5netcdf")


def read(path: Path) -> tuple[Contents, xr.DataTree]:
    file = path / FILE_NAME if path.is_dir() else path
    remedy = "Make one with: bayes-horizon fit SOURCE -o DIR"
    if not file.is_file():
        raise InputError(f"{file}: there is no saved fit. {remedy}")
    try:
        with xr.open_datatree(file, engine="h5netcdf", phony_dims="access") as opened:
            tree = opened.load()
        found = int(tree.attrs["format"])
        if found <= FORMAT:
            return _contents(tree), tree
    except Exception as error:  # HDF5 reports damage as almost any kind of error
        raise InputError(
            f"{file}: this is not a saved fit, or it is damaged or cut off "
            f"({type(error).__name__}: {str(error)[:200]}). {remedy}"
        ) from error
    raise InputError(
        f"{file}: saved in format {found}, and this version reads up to {FORMAT}. "
        "Upgrade bayes_horizon."
    )


def _contents(tree: xr.DataTree) -> Contents:
    attrs, stored = tree.attrs, tree["constant_data"]
    data = Dataset(
        pd.DataFrame({name: stored[f"cell_{name}"].to_numpy() for name in CELL_COLUMNS}),
        suite=attrs["suite"],
        cheating=attrs["cheating"],
        errors=attrs["errors"],
        notes=tuple(Note(**note) for note in json.loads(attrs["notes"])),
    )
    if data.sha256 != attrs["data_sha256"]:
        raise ValueError("its data do not match their checksum")
    if list(tree["posterior"]["ability"]["agent"].to_numpy()) != list(data.agents.index):
        raise ValueError("its draws are not of its agents")
    return Contents(
        data,
        Spec.model_validate_json(attrs["specification"]),
        int(attrs["seed"]),
        Diagnostics.model_validate_json(attrs["diagnostics"]),
    )
