"""What a release stored must open, whole, in every later one. Never rewrite these files."""

import json
import tomllib
from pathlib import Path

import pytest

import bayes_horizon as bh

RELEASED = Path(__file__).parent / "released"


def test_a_format_1_fit_gives_the_horizons_that_it_gave():
    """A very short fit of simulated data, with scaffolds and cheated runs."""
    fit = bh.load(RELEASED / "fit-format-1.nc")
    expected = json.loads((RELEASED / "fit-format-1.json").read_text())
    assert fit.provenance.model_dump() == expected["provenance"]
    assert fit.data.cells["n_cheated"].sum() == expected["n_cheated"]
    medians = bh.horizons(fit, 0.8).median(("chain", "draw")).to_series().to_dict()
    assert medians == pytest.approx(expected["p80"], rel=1e-3)


def test_a_format_1_model_file_keeps_every_value():
    path = RELEASED / "model-format-1.toml"
    loaded = bh.load_spec(path).model_dump()
    for key, value in tomllib.loads(path.read_text()).items():
        assert (
            value.items() <= loaded[key].items()
            if isinstance(value, dict)
            else value == loaded[key]
        )
