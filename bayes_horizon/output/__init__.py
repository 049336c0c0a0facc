"""Results as tables, plots, pages and other tools' files."""
