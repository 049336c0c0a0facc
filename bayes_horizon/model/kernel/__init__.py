"""The log posterior and its gradient in Numba, compiled once for every model and every data set.

A function whose name ends in `_back` is the reverse-mode derivative of its namesake, and `d_x` is
the derivative of the log posterior by `x`. A parameter that a model lacks points at a spare last
entry, which holds zero. `pymc_model.py` is the same model in stock PyMC, and tests hold the two
equal.
"""
