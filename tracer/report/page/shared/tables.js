// The tables of `columns.py`: sortable, defined in the margin, and never wider than the window.
const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** Rows of one count stay together, and those without a value go last. */
function sortedRows({ rows, columns }, sorting) {
  const n = columns.findIndex(({ heading }) => heading === sorting.heading);
  const byColumn = (a, b) => (a === null) - (b === null) || sorting.sign * (typeof a === "string" ? naturally(a, b) : a - b);
  return [...rows].sort((a, b) => a.level - b.level || (n < 0 ? 0 : byColumn(a.cells[n]?.[1] ?? null, b.cells[n]?.[1] ?? null)));
}

/** An interval is set smaller than its value, and in a column of its own. */
function cellContents(text, hasMargins) {
  const [, value, margin = ""] = text.match(/^(.*?)(?: ([±[].*))?$/s);
  return hasMargins ? [value, element("span", { class: "margin" }, margin)] : [text];
}

function tableRow(row, columns, chosen) {
  const cells = row.cells.map(([text], n) => {
    const { heading, isWords, hasMargins } = columns[n];
    if (heading === "sampler" && isWords) return element("th", { scope: "row", class: "words" }, samplerLabel(row.sampler, text));
    return element("td", { class: isWords && "words", "data-heading": heading }, cellContents(text, hasMargins));
  });
  const absence = row.absence && element("td", { class: "words note", colspan: columns.length - cells.length }, row.absence);
  return element("tr", { "aria-current": row.sampler === chosen && "true" }, cells, absence);
}

/** `sorting` is the holder's own, and lasts while its table is replaced by those of other scenes and counts. */
function drawTable(holder, table, chosen) {
  const sorting = (holder.sorting ??= {}), rows = sortedRows(table, sorting);
  const header = ({ heading, definition, isWords, bestSign }) => {
    const isSorted = heading === sorting.heading;
    const onclick = () => {
      Object.assign(sorting, { heading, sign: isSorted ? -sorting.sign : bestSign });
      drawTable(holder, table, chosen);
    };
    return element("th", { scope: "col", class: isWords && "words", "aria-sort": isSorted && (sorting.sign > 0 ? "ascending" : "descending") },
      element("button", { onclick, title: definition, "data-control": heading }, heading));
  };
  const bodies = [...new Set(rows.map(({ level }) => level))].map((level) =>
    element("tbody", {}, rows.filter((row) => row.level === level).map((row) => tableRow(row, table.columns, chosen))));
  const grid = element("table", {}, element("caption", {}, table.title), element("thead", {}, element("tr", {}, table.columns.map(header))), bodies);
  const marks = table.marks.filter(([mark]) => mark.length > 1 || rows.some(({ cells }) => cells.some(([text]) => text.includes(mark))));
  const terms = [...table.columns.map(({ heading, definition }) => [heading, definition]), ...marks].filter(([, definition]) => definition);
  holder.className = "defined";
  fill(holder, element("div", {}, grid),
    element("dl", { class: "definitions" }, terms.map(([term, definition]) => element("div", {}, element("dt", {}, term), element("dd", {}, definition)))));
  grid.classList.toggle("stacked", grid.offsetWidth > grid.parentNode.clientWidth + 1);
}
