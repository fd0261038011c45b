"""How often each 90% interval that the product prints holds the truth. Parts: sda, plier."""

import sys

import bayesfactor as bf
from reports.common import markdown
from reports.coverage import plier, sda

PARTS = {"sda": (sda.coverage, range(101, 105)), "plier": (plier.coverage, range(101, 103))}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        measure, seeds = PARTS[part]
        with bf.quiet():
            table = measure(seeds).map("{:.2f}".format, na_action="ignore").fillna("")
        print(markdown(table.rename_axis("data").reset_index()), end="\n\n")
