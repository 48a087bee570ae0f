"use strict";

const byText = new Intl.Collator(undefined, { numeric: true }).compare;

// A cell sorts by its data-value, or else by its text.
function sortKey(row, column) {
  const cell = row.cells[column];
  if (!cell || cell.colSpan > 1) return null;
  if (cell.dataset.value !== undefined) return Number(cell.dataset.value);
  return cell.textContent === "-" ? null : cell.textContent;
}

function compareKeys(left, right) {
  if (typeof left === "number" && typeof right === "number") return left - right;
  return byText(String(left), String(right));
}

// Rows with nothing in the column stay last either way.
function sortTable(header) {
  const descending = header.getAttribute("aria-sort") === "ascending";
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const body = header.closest("table").tBodies[0];
  const rows = Array.from(body.rows, (row) => ({ row, key: sortKey(row, header.cellIndex) }));
  rows.sort((left, right) => {
    if (left.key === null || right.key === null) return (left.key === null) - (right.key === null);
    return compareKeys(left.key, right.key) * (descending ? -1 : 1);
  });
  for (const { row } of rows) body.append(row);
}

function switchTheme() {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
}

// A link to something folded away unfolds it.
function revealTarget() {
  let fold = document.getElementById(location.hash.slice(1))?.closest("details");
  for (; fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

// Marks a source line and its instructions, and brings the other side's hottest row of them into view.
function linkRows(chosen) {
  for (const side of chosen.closest(".listing").children) {
    for (const row of side.children) row.classList.toggle("linked", row.dataset.line === chosen.dataset.line);
    if (side === chosen.parentElement) continue;
    const heat = (row) => parseFloat(row.style.getPropertyValue("--heat"));
    const [hottest] = Array.from(side.querySelectorAll(".linked")).sort((left, right) => heat(right) - heat(left));
    if (hottest) side.scrollTop = hottest.offsetTop - side.clientHeight / 2;
  }
}

document.addEventListener("click", (event) => {
  const row = event.target.closest(".listing p");
  if (row) linkRows(row);
  const header = event.target.closest("th");
  if (header?.querySelector("button")) sortTable(header);
  if (event.target.id === "theme") switchTheme();
});
addEventListener("hashchange", revealTarget);
revealTarget();
for (const side of document.querySelectorAll(".listing > div")) {
  side.scrollTop = side.querySelector('[style="--heat:100%"]').offsetTop - side.clientHeight / 2;
}
