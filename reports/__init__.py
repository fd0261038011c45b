"""Studies too long for the tests. Run one from the repository's root, as `python -m reports.NAME.run`."""
