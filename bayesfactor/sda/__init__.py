"""Sparse Decomposition of Arrays (Hore et al. 2016): the model, its guide and their fitting."""
