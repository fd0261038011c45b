"use strict";
const table = document.getElementById("table");

function openSection(hash) {
  const section = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (section?.tagName === "DETAILS") {
    section.open = true;
    section.hidden = false;
  }
}

function sortBy(heading, rows) {
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const words = new Intl.Collator("en", { numeric: true });
  const compare = (first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent; // blanks go last either way
    const numbers = "value" in a.dataset;
    return direction * (numbers ? a.dataset.value - b.dataset.value : words.compare(a.textContent, b.textContent));
  };
  table.tBodies[0].append(...[...rows].sort(compare));
}

function searchable(row) {
  const section = document.getElementById(`component-${row.cells[0].textContent}`);
  const cells = [...row.cells, ...section.querySelectorAll("td")].filter((cell) => cell.className !== "n");
  const text = cells.map((cell) => cell.textContent).join("\n").toLowerCase();
  return { row, section, text, genes: ` ${row.dataset.genes.toLowerCase()} ` };
}

function filter(entries, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  for (const { row, section, text, genes } of entries) {
    row.hidden = section.hidden = !words.every((word) => text.includes(word) || genes.includes(` ${word} `));
  }
  const shown = entries.filter(({ row }) => !row.hidden).length;
  document.getElementById("count").textContent = `${shown} of ${entries.length} shown`;
}

if (table) {
  const rows = [...table.tBodies[0].rows];
  const entries = rows.map(searchable);
  const search = document.getElementById("search");
  for (const heading of table.tHead.rows[0].cells) heading.addEventListener("click", () => sortBy(heading, rows));
  search.addEventListener("input", () => filter(entries, search.value));
  filter(entries, search.value);
}
addEventListener("click", (event) => event.target.hash && openSection(event.target.hash));
addEventListener("hashchange", () => openSection(location.hash));
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((own) => (own.open = true)));
openSection(location.hash);
