"""From components to genetics and biology: scans, their follow-up, replication and enrichment."""

from bayesfactor.association.enrichment import enrich
from bayesfactor.association.export import export_scores
from bayesfactor.association.followup import follow_up
from bayesfactor.association.pathway import TransEqtls, trans_eqtls
from bayesfactor.association.replication import Replication, pi1, replicate
from bayesfactor.association.result import Scan, load_scan
from bayesfactor.association.scanning import scan
from bayesfactor.association.traits import test_traits
from bayesfactor.io.annotations import read_gene_positions
from bayesfactor.io.ontology import read_go

__all__ = [
    "Replication",
    "Scan",
    "TransEqtls",
    "enrich",
    "export_scores",
    "follow_up",
    "load_scan",
    "pi1",
    "read_gene_positions",
    "read_go",
    "replicate",
    "scan",
    "test_traits",
    "trans_eqtls",
]
