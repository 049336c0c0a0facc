"""How far the suite reaches: `saturated` and `floor`."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

FEWEST_TASKS = 10
FEWEST_FAMILIES = 3


@dataclass(frozen=True, eq=False)
class End:
    """The suite seen from its long or its short end."""

    sign: int  # 1 at the long end and -1 at the short one
    tasks: np.ndarray  # minutes times `sign`, outermost first
    families: np.ndarray  # the same for each family's outermost task

    @classmethod
    def of(cls, tasks: pd.DataFrame, sign: int) -> Self:
        outward = sign * tasks["human_minutes"]
        families = outward.groupby(tasks["task_family"]).max()
        return cls(sign, np.sort(outward)[::-1], np.sort(families)[::-1])

    @property
    def last(self) -> float:
        """The length of the outermost task."""
        return self.sign * self.tasks[0]

    @property
    def edge(self) -> float:
        """The length past which too few tasks or families lie. A small suite needs a tenth."""
        rules = (self.tasks, FEWEST_TASKS), (self.families, FEWEST_FAMILIES)
        return self.sign * min(
            lengths[min(fewest, math.ceil(len(lengths) / 10)) - 1] for lengths, fewest in rules
        )

    def is_past(self, minutes: np.ndarray | float, length: float) -> np.ndarray:
        return np.greater(self.sign * minutes, self.sign * length)

    def count_past(self, minutes: float) -> tuple[int, int]:
        """How many tasks lie past `minutes`, and from how many families."""
        outward = self.sign * minutes
        return int(np.sum(self.tasks > outward)), int(np.sum(self.families > outward))
