// Checks each report in a frame of this page, and leaves one line for each in #results.
"use strict";

const values = (table, column) =>
  Array.from(table.tBodies[0].rows, (row) => row.cells[column]?.dataset.value)
    .filter((value) => value !== undefined)
    .map(Number);

const inOrder = (numbers, sign) => numbers.every((number, i) => i === 0 || sign * (number - numbers[i - 1]) >= 0);

// Clicks every header over numbers that differ, twice. Returns how many sorted both ways, and notes the others.
function sortColumns(page, problems) {
  let sorted = 0;
  for (const button of page.querySelectorAll("th button")) {
    const table = button.closest("table");
    const column = button.parentElement.cellIndex;
    if (new Set(values(table, column)).size < 2) continue;
    const works = [1, -1].every((sign) => {
      button.click();
      return inOrder(values(table, column), sign);
    });
    if (works) sorted += 1;
    else problems.push(`${button.textContent} does not sort`);
  }
  return sorted;
}

function switchesTheme(page) {
  const background = () => page.defaultView.getComputedStyle(page.body).backgroundColor;
  const before = background();
  page.getElementById("theme")?.click();
  return background() !== before;
}

function check(frame) {
  const page = frame.contentDocument;
  const problems = [];
  const requests = frame.contentWindow.performance.getEntriesByType("resource").length;
  if (requests > 0 || page.querySelector("[src], [href]:not([href^='#'], [href^='data:'])")) problems.push("asks for a resource");
  if (page.scripts.length !== 1) problems.push(`has ${page.scripts.length} scripts`);
  if (sortColumns(page, problems) === 0) problems.push("sorts nothing");
  if (!switchesTheme(page)) problems.push("has one theme");
  if (!page.querySelector("figure svg path")) problems.push("has no drawing");
  if (Array.from(page.querySelectorAll("figure svg")).some((svg) => /="[^"]*\b(nan|inf)\b/.test(svg.innerHTML))) problems.push("draws at no number");
  if (frame.dataset.text && !page.querySelector("main").textContent.includes(frame.dataset.text)) problems.push("lost text");
  return `${frame.name}: ${problems.join(", ") || "fine"}`;
}

addEventListener("load", () => {
  document.getElementById("results").textContent = Array.from(document.querySelectorAll("iframe"), check).join("\n");
});
