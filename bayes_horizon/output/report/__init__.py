"""report.html. Only `page` and `sections` import Matplotlib, which is slow to load."""
