"""What the horizons and the doubling time become under other assumptions."""

from bayes_horizon.analysis.stress.question import stress
from bayes_horizon.analysis.stress.records import Stress

__all__ = ["Stress", "stress"]
