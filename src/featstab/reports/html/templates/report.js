// The width of the text on A4, in CSS pixels, with a little to spare.
const PAPER = 680;
// What the reader chose. It lives in the address, so a view can be reloaded, shared and gone back to.
let chosen;
// The dataset, size, measure, list, search and gene that the page shows.
let current;

function readAddress() {
  chosen = new URLSearchParams(location.hash.slice(1));
  byId("search").value = chosen.get("search") ?? "";
  for (const fold of document.querySelectorAll("details")) fold.open = chosen.getAll("open").includes(fold.id);
  redraw();
}

// Record a choice, and show it. Only a `step` can be gone back over.
function choose(key, values, step = true) {
  for (const name of ["dataset", "k", "measure"]) chosen.set(name, byId(name).value);
  chosen.delete(key);
  for (const value of values.filter(Boolean)) chosen.append(key, value);
  const drawing = redraw();
  if (!sandboxed) history[step ? "pushState" : "replaceState"](null, "", `#${chosen}`);
  return drawing;
}

function drawTexts() {
  const names = report.datasets.map((each) => each.name);
  const name = offer(byId("dataset"), names, chosen.get("dataset"), byId("dataset").dataset.opening);
  const dataset = report.datasets.find((each) => each.name === name);
  const label = (size) => (size === dataset.width ? `all (${size})` : size);
  const k = offer(byId("k"), dataset.sizes, chosen.get("k"), dataset.headline, label);
  const measures = [...byId("measure").options].map((option) => option.value);
  byId("measure").value = measures.find((each) => each === chosen.get("measure")) ?? measures[0];
  current = { dataset: name, k, measure: byId("measure").value, search: chosen.get("search") ?? "" };
  byId("other-measure").hidden = current.measure === measures[0];
  for (const part of document.querySelectorAll("[data-k]")) {
    part.hidden = (part.dataset.dataset ?? name) !== name || Number(part.dataset.k) !== k;
  }
  showGenes(current, dataset);
  for (const table of Object.keys(report.tables)) drawTable(table, current);
}

// The text changes at once. Charts are drawn one at a time, and only for the latest choice.
let queue = Promise.resolve();
function redraw() {
  document.body.ariaBusy = "true";
  keepingPlace(drawTexts);
  const view = current;
  const drawCharts = async () => {
    for (const name of Object.keys(report.figures)) {
      if (view === current && byId(name).open !== false) await drawFigure(name, view);
    }
    fitToPaper();
  };
  const turn = (queue = queue.then(drawCharts).catch(console.error));
  turn.then(() => (document.body.ariaBusy = String(turn !== queue)));
  return turn;
}

// Each table learns how far it must shrink on paper: to the width at which its cells can wrap no further.
function fitToPaper(printing = matchMedia("print").matches) {
  const { classList } = document.body;
  classList.toggle("paper", printing);
  if (!printing) return;
  const tables = [...document.querySelectorAll("table")];
  for (const table of tables) table.style.removeProperty("--fit");
  classList.add("measuring");
  const widths = tables.map((table) => table.offsetWidth);
  classList.remove("measuring");
  tables.forEach((table, place) => table.style.setProperty("--fit", Math.min(1, PAPER / widths[place])));
}

function copyMethods({ target }) {
  getSelection().selectAllChildren(byId("paragraph"));
  // Unlike the clipboard's own interface, this command also works in a sandboxed frame.
  say(target, document.execCommand("copy") ? "Copied." : "The text is selected; press Ctrl+C to copy it.");
}

function on(selector, event, act) {
  for (const node of document.querySelectorAll(selector)) node.addEventListener(event, act);
}

on("select", "change", ({ target }) => choose(target.name, [target.value]));
on("#search", "input", ({ target }) => choose("search", [target.value], false));
on("details", "toggle", ({ target }) => {
  const open = [...document.querySelectorAll("details[open]")].map((fold) => fold.id);
  if (target.open !== chosen.getAll("open").includes(target.id)) choose("open", open, false);
});
on("[data-ending]", "click", ({ target }) => {
  const { id } = target.closest(".item");
  (id in report.figures ? saveFigure : saveTable)(target, id, current);
});
on("#csv", "click", ({ target }) => saveGenes(target, current));
on("#copy", "click", copyMethods);
on("#more", "click", () => {
  listing.everyRow = !listing.everyRow;
  drawGenes();
  if (!listing.everyRow) byId("more").scrollIntoView({ block: "center" });
});
on("#listed, #searched", "click", async ({ target }) => {
  if (target.closest("th button")) sortGenes(target.closest("button").value);
  if (target.matches(":is(td, li) button")) {
    await choose("gene", [target.value]);
    document.querySelector("#genes .item").scrollIntoView({ block: "nearest" });
  }
});
// Following a link to a section would replace the choices in the address.
on('a[href^="#"]', "click", (event) => {
  event.preventDefault();
  const section = byId(event.target.getAttribute("href").slice(1));
  section.focus({ preventScroll: true });
  section.scrollIntoView();
});
new ResizeObserver(([{ target }]) => document.body.style.setProperty("--header", `${target.offsetHeight}px`)).observe(
  document.querySelector("header"),
);
addEventListener("popstate", readAddress);
addEventListener("beforeprint", () => fitToPaper(true));
addEventListener("afterprint", () => fitToPaper());
matchMedia("print").addEventListener("change", () => fitToPaper());
readAddress();
