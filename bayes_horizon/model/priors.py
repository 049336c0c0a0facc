"""The prior distributions that a model file can describe."""

from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

Positive = Annotated[float, Field(ge=1e-4, le=1e4)]


class Section(BaseModel):
    """A table of a model file. Unknown keys and values of the wrong type are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class Normal(Section):
    sd: Positive

    def log_density(self, value: np.ndarray) -> np.ndarray:
        """Up to a constant, as for every prior here."""
        return -0.5 * (value / self.sd) ** 2

    def widened(self, factor: float) -> Self:
        return self.model_copy(update={"sd": self.sd * factor})


class HalfNormal(Normal):
    """The positive half of a normal distribution."""


class LogNormal(Section):
    median: Positive
    log_sd: Positive

    def log_density(self, value: np.ndarray) -> np.ndarray:
        return -0.5 * (np.log(value / self.median) / self.log_sd) ** 2 - np.log(value)

    def widened(self, factor: float) -> Self:
        return self.model_copy(update={"log_sd": self.log_sd * factor})


class Beta(Section):
    alpha: Positive
    beta: Positive

    def log_density(self, value: np.ndarray) -> np.ndarray:
        return (self.alpha - 1) * np.log(value) + (self.beta - 1) * np.log1p(-value)

    def widened(self, factor: float) -> Self:
        """Tempered towards the uniform distribution, which keeps its mode."""
        tempered = {name: 1 + (shape - 1) / factor if shape > 1 else shape for name, shape in self}
        return self.model_copy(update=tempered)


type Prior = Normal | HalfNormal | LogNormal | Beta
