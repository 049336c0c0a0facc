"""Other people's files, against the figures that come with them."""

import pandas as pd
import pytest

from bayes_horizon.data.reading import read


@pytest.mark.parametrize(
    ("file", "agents", "tasks", "families", "n_runs"),
    [
        ("metr-1.1/counts.csv", 26, 228, 79, 30_211),
        ("metr-2025-01/runs.jsonl", 10, 83, 36, 7_063 - 211),
        ("terminal-bench-2/counts.csv", 79, 84, None, 33_116),
    ],
)
def test_sizes_and_the_trip_through_read(
    file, agents, tasks, families, n_runs, real_data, cli, write
):
    data = read(real_data / file)
    assert (len(data.agents), len(data.tasks)) == (agents, tasks)
    assert data.counts["n_runs"].sum() == n_runs
    assert families in (None, data.tasks["task_family"].nunique())
    printed = cli("read", real_data / file).out
    assert read(write(printed)).provenance("m", 0) == data.provenance("m", 0)


def test_metrs_yaml_equals_its_counts(real_data):
    columns = ["task_id", "task_family", "human_minutes", "n_successes", "n_runs"]
    excerpt, whole = (
        read(real_data / "metr-1.1" / name).counts.query("agent == 'GPT-5.4'")[columns]
        for name in ("task_results_1_1_excerpt.yaml", "counts.csv")
    )
    assert len(excerpt) == 228
    assert excerpt.to_dict("list") == whole.to_dict("list")


def test_metrs_dates_are_not_guessed(real_data, note):
    folder = real_data / "metr-2025-01"
    data = read(folder / "runs.jsonl", release_dates=folder / "release_dates.yaml")
    dates = data.agents["release_date"]
    assert list(dates.index[dates == ""]) == ["davinci-002"]
    assert dates["Claude 3.5 Sonnet (Old)"] < dates["Claude 3.5 Sonnet (New)"]
    assert "Did you mean 'davinci-002 (GPT-3)'" in note(data, "unmatched_agents")


def test_metrs_human_runs_give_baselines(real_data):
    folder = real_data / "metr-1.1"
    tasks = read(folder / "counts.csv", tasks=folder / "human_runs.parquet").tasks
    humans = pd.read_parquet(folder / "human_runs.parquet").query("human_source == 'baseline'")
    assert (
        tasks["n_baselines"][lambda n: n > 0].to_dict()
        == humans["task_id"].value_counts().to_dict()
    )


def test_real_inspect_logs(real_data, refusal, note):
    inspect_log = pytest.importorskip("inspect_ai.log")
    folder = real_data / "inspect-logs"
    logs = sorted(folder.glob("*theory-of-mind*"))
    assert "--tasks" in refusal(logs)
    data = read(logs, tasks=pd.DataFrame({"task_id": range(1, 11), "human_minutes": 5}))
    assert set(data.counts["n_runs"]) == {3}
    for log in map(inspect_log.read_eval_log, logs):
        own = data.counts[data.counts["model"] == log.eval.model]
        assert own["n_successes"].sum() / 30 == pytest.approx(
            log.results.scores[0].metrics["accuracy"].value
        )

    names = ["popularity", "security_guide", "theory_of_mind"]
    ids = [f"{name}/{number}" for name in names for number in range(1, 11)]
    data = read(folder, tasks=pd.DataFrame({"task_id": ids, "human_minutes": 5}))
    assert "popularity_dPi" in note(data, "unscored_log")
    assert "cancelled" in note(data, "unfinished_log")
