"""What to run next: how far more results would narrow one agent's interval."""

from bayes_horizon.analysis.plan.question import plan
from bayes_horizon.analysis.plan.records import Plan

__all__ = ["Plan", "plan"]
