"""From sources to the validated table of counts."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_horizon.data.dataset import CELL_COLUMNS, Dataset
from bayes_horizon.errors import InputError


def read(
    *sources: Any,
    tasks: Any = None,
    agents_file: Any = None,
    release_dates: Any = None,
    columns: Any = None,
    suite: str | None = None,
    cheating: Any = None,
    errors: Any = None,
    threshold: float | None = None,
    exclude_tasks: Any = (),
    exclude_agents: Any = (),
    scorer: str | None = None,
    refresh: bool = False,
) -> Dataset:
    """Read one clean table of runs or counts."""
    (source,) = sources
    if isinstance(source, str) and source == "demo":
        from bayes_horizon.data.demo import demo

        source = demo()
    if isinstance(source, Dataset):
        return replace(source, cheating=cheating or source.cheating)
    if isinstance(source, pd.DataFrame):
        rows = source.copy()
    elif not Path(source).is_file():
        raise InputError(f"{source}: no such file. Check the path.")
    elif str(source).endswith(".jsonl"):
        rows = pd.read_json(source, lines=True)
    else:
        rows = pd.read_csv(source, float_precision="round_trip")
    rows = rows.rename(columns={"alias": "agent"})
    if "agent" not in rows:
        scaffolds = " (" + rows["scaffold"] + ")" if "scaffold" in rows else ""
        rows["agent"] = rows["model"] + scaffolds
    if "n_runs" not in rows:
        score = rows["score_binarized" if "score_binarized" in rows else "score"]
        rows = rows.assign(n_runs=1, n_successes=score.fillna(0).astype(int))
    rule = cheating or ("fail" if "n_cheated" in rows else "unknown")
    if release_dates:
        import yaml

        dates = yaml.load(Path(release_dates).read_text(), yaml.BaseLoader)["date"]
        rows["release_date"] = rows["agent"].map(dates)
    defaults = {"model": rows["agent"], "task_family": rows["task_id"], "n_cheated": 0}
    defaults |= {"scaffold": "", "release_date": "", "human_source": "", "n_baselines": 0}
    for name, default in defaults.items():
        rows[name] = rows[name].astype(object).fillna(default) if name in rows else default
    rows = rows[~rows["agent"].isin(["human", *exclude_agents])]
    rows = rows[~rows["task_id"].isin(exclude_tasks)].infer_objects()
    how = dict.fromkeys(CELL_COLUMNS, "first") | dict.fromkeys(CELL_COLUMNS[-3:], "sum")
    cells = rows.groupby(["agent", "task_id"]).agg(how).reset_index(drop=True)
    return Dataset(cells, suite or "", rule, errors or "fail")  # type: ignore[arg-type]
