"""Which parameters a specification has on a table of counts, and what each one touches."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayes_horizon.data.dataset import Dataset
from bayes_horizon.model.priors import Prior
from bayes_horizon.model.spec import Spec
from bayes_horizon.model.times import Curve, TaskTimes


@dataclass(frozen=True)
class Grouping:
    """The named group of each agent or task. One in no group has the index `len(names)`."""

    dim: str
    names: list[str]
    index: np.ndarray

    @classmethod
    def of(cls, dim: str, labels: pd.Series) -> Self:
        index, names = pd.factorize(labels, sort=True)
        return cls(dim, list(names), np.where(index < 0, len(names), index))

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Effect:
    """Random effects along `dim` with the learned scale `scale`: Student-t, or normal at `inf`."""

    name: str
    dim: str
    scale: str
    df: float = math.inf


@dataclass(frozen=True)
class Interaction:
    """Normal effects for each pair of a group of agents and a group of tasks."""

    name: str
    agents: Grouping
    tasks: Grouping

    @property
    def scale(self) -> str:
        return f"{self.name}_scale"

    @property
    def standard(self) -> str:
        """The name of the effects in units of their scale, which is how they are stored."""
        return f"{self.name}_z"

    @property
    def dims(self) -> tuple[str, str]:
        return self.agents.dim, self.tasks.dim


@dataclass(frozen=True, eq=False)
class Design:
    """The one description from which both the compiled density and the PyMC model are built."""

    data: Dataset
    spec: Spec

    @cached_property
    def agents(self) -> Grouping:
        return Grouping.of("agent", self.data.agents.index.to_series())

    @cached_property
    def tasks(self) -> Grouping:
        return Grouping.of("task", self.data.tasks.index.to_series())

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The agent and the task of each row of `data.counts`, as positions."""
        counts = self.data.counts
        return (
            self.data.agents.index.get_indexer(counts["agent"]),
            self.data.tasks.index.get_indexer(counts["task_id"]),
        )

    @cached_property
    def families(self) -> Grouping:
        """None at all if each has one task, for family and task effects are then the same thing."""
        family = self.data.tasks["task_family"]
        return Grouping.of("family", family.where(np.full(len(family), not family.is_unique)))

    @cached_property
    def linked(self) -> pd.Series:
        """Whether each agent shares its model with another, under a different stated scaffold."""
        agents = self.data.agents
        # Two aliases with one model and one scaffold are two models that share a code.
        distinct = ~agents.duplicated(["model", "scaffold"], keep=False)
        stated = distinct & (agents["scaffold"] != "") & (agents["model"] != "")
        shared = stated.groupby(agents["model"]).transform("sum") > 1
        return stated & shared & self.spec.structure.scaffolds

    @cached_property
    def models(self) -> Grouping:
        model, agent = self.data.agents["model"], self.data.agents.index.to_series()
        own = agent.mask(agent.isin(model[self.linked]), agent + " (own model)")
        return Grouping.of("model", model.where(self.linked, own))

    @cached_property
    def scaffolds(self) -> Grouping:
        return Grouping.of("scaffold", self.data.agents["scaffold"].where(self.linked))

    @cached_property
    def pairings(self) -> Grouping:
        return Grouping.of("pairing", self.data.agents.index.to_series().where(self.linked))

    @cached_property
    def times(self) -> TaskTimes:
        return TaskTimes.of(self.data.tasks, self.spec)

    @cached_property
    def curve(self) -> Curve:
        return Curve.of(self.times.expected, self.spec)

    @cached_property
    def agent_effects(self) -> list[Effect]:
        """Every random effect that is shared between tasks."""
        structure = self.spec.structure
        pairing_df = self._df(structure.pairing_tails)
        candidates = [
            (Effect("scaffold_effect", "scaffold", "scaffold_scale"), self.linked.any()),
            (Effect("pairing_effect", "pairing", "pairing_scale", pairing_df), self.linked.any()),
            (
                Effect("log_slope", "agent", "slope_scale"),
                structure.slopes == "pooled" and len(self.agents) > 1,
            ),
            (Effect("curve_effect", "curve_term", "curve_scale"), structure.curve != "line"),
        ]
        return [effect for effect, present in candidates if present]

    @cached_property
    def task_effects(self) -> list[Effect]:
        """Where no two agents share a task, its effect is the same thing as overdispersion."""
        shared_tasks = not self.data.counts["task_id"].is_unique
        candidates = [
            (Effect("family_effect", "family", "family_scale", self.df), self.families),
            (Effect("task_effect", "task", "task_scale", self.df), shared_tasks),
        ]
        return [effect for effect, present in candidates if present]

    @property
    def has_task_effects(self) -> bool:
        return "task_scale" in self.scalars

    @property
    def df(self) -> float:
        """The degrees of freedom of family and task effects."""
        return self._df(self.spec.structure.tails)

    @cached_property
    def interactions(self) -> list[Interaction]:
        """Each covers all agents, so that their log-odds stay on one scale."""
        structure, linked = self.spec.structure, self.linked.any()
        stated = Grouping.of("stated_scaffold", self.data.agents["scaffold"])
        candidates = [
            (
                Interaction("agent_family", self.agents, self.families),
                structure.agent_family and self.families and len(self.agents) > 1,
            ),
            (
                Interaction("model_task", self.models, self.tasks),
                structure.model_task and linked and len(self.models) > 1,
            ),
            (
                Interaction("scaffold_family", stated, self.families),
                structure.scaffold_family and linked and self.families,
            ),
        ]
        return [interaction for interaction, present in candidates if present]

    @cached_property
    def scalars(self) -> dict[str, Prior]:
        """Every parameter that is one number, with its prior."""
        structure = self.spec.structure
        names = [
            *(effect.scale for effect in self.agent_effects),
            *(interaction.scale for interaction in self.interactions),
            *(effect.scale for effect in self.task_effects),
            *["kappa", "rho"],
            *(["spread_slope"] if structure.spread and self.task_effects else []),
            *(["lapse"] if structure.lapse else []),
        ]
        return {name: getattr(self.spec.priors, name) for name in names}

    @cached_property
    def coords(self) -> dict[str, list]:
        groups = [self.agents, self.tasks, self.families, self.models, self.scaffolds]
        groups += [self.pairings, *(interaction.agents for interaction in self.interactions)]
        return {group.dim: group.names for group in groups} | {
            "knot": list(self.curve.knots),
            "curve_term": list(range(self.curve.basis.shape[1])),
        }

    def _df(self, tails: str) -> float:
        return self.spec.constants.student_df if tails == "student" else math.inf
