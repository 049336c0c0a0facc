// Sorts a table by the heading that is chosen. Without scripts, tables keep their first order.
const byText = new Intl.Collator(undefined, { numeric: true }).compare;

function compare(a, b) {
  const [x, y] = [a.dataset.sort, b.dataset.sort].map(Number);
  if (isNaN(x) || isNaN(y)) return isNaN(x) - isNaN(y) || byText(a.textContent, b.textContent);
  return (x > y) - (x < y);
}

for (const heading of document.querySelectorAll("th:not(:empty)")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const cell = (row) => row.cells[heading.cellIndex];
    body.append(...[...body.rows].sort((a, b) => sign * compare(cell(a), cell(b))));
  });
}

// Paper cannot unfold a part.
addEventListener("beforeprint", () => {
  for (const part of document.querySelectorAll("details.more")) part.open = true;
});

for (const plot of document.querySelectorAll("figure .scroll")) {
  plot.addEventListener("click", () => plot.classList.toggle("enlarged"));
}
