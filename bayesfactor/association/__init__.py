"""From components to genetics and biology: scans, their follow-up, replication and enrichment."""

from bayesfactor.association.result import Scan, load_scan
from bayesfactor.association.scanning import scan

__all__ = ["Scan", "load_scan", "scan"]
