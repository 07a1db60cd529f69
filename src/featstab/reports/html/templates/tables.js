// The view of a table for what is chosen, and the measure that it shows if it lacks the chosen one.
function tableView(name, view) {
  const fits = (place, key) => !(key in place) || place[key] === view[key];
  const views = report.tables[name].views.filter(({ place }) => fits(place, "dataset") && fits(place, "k"));
  return views.find(({ place }) => fits(place, "measure")) ?? views[0];
}

function drawTable(name, view) {
  const box = byId(name);
  const table = tableView(name, view);
  const places = report.tables[name].views.map(({ place }) => place);
  const caveat = table ? otherMeasure("table", table.place.measure, view) : whyMissing("table", places, view);
  box.querySelector(".said").textContent = caveat;
  box.querySelector(".meaning").textContent = table?.note ?? "";
  box.querySelector(".title").textContent = (table ?? report.tables[name]).title;
  box.querySelector(".save")?.toggleAttribute("hidden", !table);
  box.querySelector("table").replaceChildren(...(table ? tableParts(table) : []));
}

function tableParts({ headings, cells, numeric, best }) {
  const judged = report.selectors.find((each) => each.judged)?.name;
  const classes = (column) => [numeric[column] && "figure", headings[column] === judged && "judged"].filter(Boolean).join(" ");
  const head = headings.map((text, column) => element("th", { className: classes(column) }, text));
  const rows = cells.map((row) => {
    const line = row.map((text, column) => element("td", { className: classes(column) }, text));
    return element("tr", { className: row.includes(judged) ? "judged" : "" }, ...line);
  });
  for (const [row, column] of best) rows[row].cells[column].classList.add("best");
  return [element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...rows)];
}

function saveTable(button, name, view) {
  const { place, files } = tableView(name, view);
  const { ending } = button.dataset;
  const address = () => URL.createObjectURL(new Blob([files[ending]]));
  saveFile(button, [name.replace(/^\w+?_/, ""), ...nameParts(place)], ending, address, "tables/ beside it");
}
