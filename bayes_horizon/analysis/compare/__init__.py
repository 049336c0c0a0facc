"""Two agents of one fit, or the agents of two fits."""

from bayes_horizon.analysis.compare.question import compare
from bayes_horizon.analysis.compare.records import Comparison

__all__ = ["Comparison", "compare"]
