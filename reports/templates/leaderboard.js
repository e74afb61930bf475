"use strict";

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const byName = heading.cellIndex === 0;
  const order = heading.getAttribute("aria-sort");
  const ascending = order ? order === "descending" : byName || "ascending" in heading.dataset;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  const text = (row) => row.cells[heading.cellIndex].firstChild?.textContent ?? "";
  const value = (row) => parseFloat(text(row).replace("−", "-").replaceAll(",", ""));
  const sign = ascending ? 1 : -1;
  const compare = byName
    ? (a, b) => sign * text(a).localeCompare(text(b))
    : // What is undefined comes last, whichever way round.
      (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b)) || 0;
  body.append(...[...body.rows].sort(compare));
}

function showOnly(query) {
  const wanted = query.toLowerCase().split(",").map((part) => part.trim()).filter(Boolean);
  for (const board of document.querySelectorAll(".board")) {
    const shown = new Set();
    for (const row of board.querySelectorAll(":scope > .scroll tr[data-method]")) {
      const names = `${row.dataset.method} ${row.cells[0].firstChild.textContent}`.toLowerCase();
      if (wanted.some((part) => names.includes(part))) shown.add(row.dataset.method);
    }
    for (const each of board.querySelectorAll("[data-method]")) {
      each.classList.toggle("filtered", wanted.length > 0 && !shown.has(each.dataset.method));
    }
    board.classList.toggle("filtered", wanted.length > 0 && shown.size === 0);
  }
  let left = 0;
  for (const suite of document.querySelectorAll(".suite")) {
    left += !suite.classList.toggle("filtered", !suite.querySelector(".board:not(.filtered)"));
  }
  document.getElementById("summary").classList.toggle("filtered", wanted.length > 0);
  document.getElementById("no-match").hidden = left > 0 || wanted.length === 0;
}

function openAddressed() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.matches("details")) target.open = true;
}

for (const heading of document.querySelectorAll(".sortable thead th:not(.bar, [data-fixed])")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}

const filter = document.getElementById("filter");
filter.hidden = false;
filter.addEventListener("input", () => showOnly(filter.value));

openAddressed();
addEventListener("hashchange", openAddressed);
addEventListener("beforeprint", () => {
  for (const each of document.querySelectorAll(".board, #summary details")) each.open = true;
});
