"""The HTML report."""

from bayesfactor.report.writing import write_report

__all__ = ["write_report"]
