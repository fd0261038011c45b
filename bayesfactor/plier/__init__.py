"""Pathway-Level Information ExtractoR (Mao et al. 2019): the model and its MAP solver."""
