"""Real fits against known truth and against METR's published numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayes_horizon as bh

WORLD = bh.World(families=30, tasks=80)
SHAPES = {
    "one agent": ([bh.SimulatedAgent("only", 30)], WORLD),
    "one agent, no families": ([bh.SimulatedAgent("only", 30)], replace(WORLD, families=80)),
    "two agents": (bh.lineage(2, 10, 100), WORLD),
    "one run": (bh.lineage(5), replace(WORLD, runs=1)),
    "300 runs": (bh.lineage(5), replace(WORLD, runs=300)),
    "six families": (bh.lineage(5), replace(WORLD, families=6)),
    "no families": (bh.lineage(5), replace(WORLD, families=80)),
}


def log_widths(table):
    return np.log(table["upper"] / table["lower"])


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_data_converges_on_the_truth(shape):
    simulation = bh.simulate(*SHAPES[shape])
    fit = bh.fit(simulation.data)
    assert fit.diagnostics.converged
    for agent, truth in simulation.horizons().items():
        assert bh.Interval.of(bh.horizons(fit).sel(agent=agent), 0.999).holds(truth)


def test_fifty_times_the_runs_barely_narrow_an_interval():
    few, many = (
        log_widths(bh.summary(bh.fit(bh.simulate(bh.lineage(5), replace(WORLD, runs=n)).data), 0.5))
        for n in (6, 300)
    )
    assert many.median() / few.median() > 0.7  # independent runs would give 0.14


def test_the_seed_decides_the_draws_and_row_order_does_not(small_fit):
    shuffled = small_fit.data.counts.sample(frac=1, random_state=0)
    assert bh.fit(shuffled).posterior.equals(small_fit.posterior)
    assert not bh.fit(shuffled, seed=1).posterior["kappa"].equals(small_fit.posterior["kappa"])


def test_the_typical_task_horizon_is_longer_at_80_percent(small_fit):
    assert (bh.typical_task_horizons(small_fit, 0.8) > bh.horizons(small_fit, 0.8)).all()


def test_arrays_are_labelled_as_documented(small_fit):
    assert bh.horizons(small_fit).dims == ("chain", "draw", "agent")
    rates = bh.success_probability(small_fit, minutes=[10, "1h"])
    assert rates.dims == ("chain", "draw", "agent", "minutes")
    assert rates["minutes"].to_numpy().tolist() == [10, 60]
    with pytest.raises(bh.InputError, match="between 0 and 1"):
        bh.horizons(small_fit, 80)


def test_an_interruption_is_raised_and_never_returned_as_a_short_fit(small_simulation):
    def interrupt(stage, done):
        if done > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bh.fit(
            small_simulation.data, bh.load_spec().changed(sampler={"draws": 50_000}), 0, interrupt
        )


def test_metr_s_data_converges_cleanly(metr_fit):
    found = metr_fit.diagnostics
    assert (found.divergences, found.retried) == (0, False)
    assert found.max_rhat <= 1.01
    assert found.min_ess >= 1000


def test_it_agrees_with_metr_s_published_numbers(metr_fit, real_data):
    published = pd.read_csv(real_data / "metr-1.1" / "published.csv", index_col="alias")
    theirs = published[published["suite"].str.endswith("1.1")]
    ours = bh.summary(metr_fit, 0.5).set_index("agent").loc[theirs.index]
    assert theirs["p50"].between(ours["lower"], ours["upper"]).sum() >= 21
    assert (log_widths(ours) / np.log(theirs["p50_upper"] / theirs["p50_lower"])).median() <= 1
    assert bh.Interval.of(bh.doubling_time(metr_fit, since="2023-01-01")).holds(128.7)


def test_one_real_agent_alone_converges(metr_fit):
    data = metr_fit.data
    assert bh.fit(data.where(data.cells["agent"] == "GPT-5.2")).diagnostics.converged


def test_the_other_real_data_converge(old_metr_fit, terminal_bench_fit):
    assert old_metr_fit.diagnostics.converged
    assert terminal_bench_fit.diagnostics.converged
    assert sum("3.5 Sonnet" in name for name in old_metr_fit.design.models.names) == 2
