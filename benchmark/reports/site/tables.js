// Sorting by a column, and opening a row's details.
for (const table of document.querySelectorAll("table")) {
  const heads = [...table.tHead.rows[0].cells];
  heads.forEach((head, column) => head.addEventListener("click", () => {
    const rising = head.ariaSort !== "ascending";
    for (const other of heads) other.ariaSort = null;
    head.ariaSort = rising ? "ascending" : "descending";
    const key = body => {
      const { dataset, textContent } = body.rows[0].cells[column];
      if ("value" in dataset) return dataset.value === "inf" ? Number.MAX_VALUE : +dataset.value;
      return ["", "-"].includes(textContent) ? null : textContent;
    };
    const order = (a, b) => typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true });
    const bodies = [...table.tBodies], filled = bodies.filter(body => key(body) !== null);
    filled.sort((a, b) => (rising ? 1 : -1) * order(key(a), key(b)));
    table.append(...filled, ...bodies.filter(body => key(body) === null));
  }));
}
for (const button of document.querySelectorAll("td button")) {
  button.addEventListener("click", () => {
    const details = button.closest("tr").nextElementSibling;
    button.ariaExpanded = String(!details.toggleAttribute("hidden"));
  });
}
