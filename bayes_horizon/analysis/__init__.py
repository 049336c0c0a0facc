"""Questions asked of a fit. Each is a function that returns a small frozen result."""
