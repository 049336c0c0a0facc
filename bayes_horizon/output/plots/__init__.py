"""One module for each plot. Each takes a fit and an optional axis, and returns the axis."""
