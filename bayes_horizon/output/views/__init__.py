"""One module for each kind of result, which registers its words and tables with `view`."""
