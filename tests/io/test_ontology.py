import pytest

import bayesfactor as bf
from bayesfactor.io.ontology import read_go

TERMS = [
    "id: GO:1\nname: root",
    "id: GO:2\nname: middle\nis_a: GO:1 ! root",
    "id: GO:3\nname: part\nalt_id: GO:30\nrelationship: part_of GO:2 ! middle",
    "id: GO:4\nname: regulator\nis_a: GO:1\nrelationship: regulates GO:2",
    "id: GO:5\nname: gone\nis_obsolete: true",
]
ANNOTATIONS = [
    ("A", "", "GO:30", "orfA"),
    ("B", "", "GO:4", "A|orfB"),
    ("C", "NOT|enables", "GO:2", ""),
    ("D", "", "GO:5", ""),
]


@pytest.fixture
def files(tmp_path):
    (tmp_path / "go.obo").write_text(
        "format-version: 1.2\nontology: go\n" + "".join(f"\n[Term]\n{own}\n" for own in TERMS)
    )
    rows = [["DB", f"id{a}", a, b, c, *"-----", d, *"----"] for a, b, c, d in ANNOTATIONS]
    (tmp_path / "go.gaf").write_text("!gaf-version: 2.2\n" + "".join("\t".join(row) + "\n" for row in rows))
    return tmp_path / "go.obo", tmp_path / "go.gaf"


def test_annotations_rise_through_is_a_and_part_of_only(files):
    sets, names = read_go(*files)
    assert sets == {"GO:1": ["A", "B"], "GO:2": ["A"], "GO:3": ["A"], "GO:4": ["B"]}
    assert names["GO:3"] == "part"


def test_a_synonym_never_takes_another_genes_symbol(files):
    assert read_go(*files, ["A", "orfB"]).sets["GO:4"] == ["orfB"]
    assert "GO:4" not in read_go(*files, ["A"]).sets


def test_swapped_files_are_refused(files):
    with pytest.raises(bf.InputError, match="GAF line"):
        read_go(*files[::-1])
