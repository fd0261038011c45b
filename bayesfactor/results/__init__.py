"""Labelled fits, their tables, and the result folder."""
