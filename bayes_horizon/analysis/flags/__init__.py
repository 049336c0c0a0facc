"""What the data can and cannot tell about each horizon. docs/reading-results.md has the rules."""

from bayes_horizon.analysis.flags.assessment import Assessment, Bound, assess

__all__ = ["Assessment", "Bound", "assess"]
