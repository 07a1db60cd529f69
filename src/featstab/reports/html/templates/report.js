// The width of the text on A4, in CSS pixels, with a little to spare.
const PAPER = 680;
// What the reader chose. It lives in the address, so a view can be reloaded, shared and gone back to.
let chosen = new URLSearchParams(location.hash.slice(1));

function readView() {
  const name = offer(byId("dataset"), report.datasets.map((each) => each.name), chosen.get("dataset"));
  const dataset = report.datasets.find((each) => each.name === name);
  const label = (size) => (size === dataset.width ? `all (${size})` : size);
  const k = offer(byId("k"), dataset.sizes, chosen.get("k"), dataset.headline, label);
  const measures = [...byId("measure").options].map((option) => option.value);
  byId("measure").value = measures.find((each) => each === chosen.get("measure")) ?? measures[0];
  const view = { dataset: name, k, measure: byId("measure").value, list: chosen.get("list") };
  view.list = collectGenes(view, dataset);
  view.gene = (listing.genes.find((gene) => gene.feature === chosen.get("gene")) ?? listing.genes[0])?.feature;
  return view;
}

async function draw() {
  const view = readView();
  for (const part of document.querySelectorAll("[data-dataset]")) {
    part.hidden = part.dataset.dataset !== view.dataset || Number(part.dataset.k) !== view.k;
  }
  drawGenes();
  for (const [name, figure] of Object.entries(report.figures)) await drawFigure(name, figure, view);
  fitToPaper();
}

// One drawing at a time, so that a slow chart of an earlier choice cannot land on top of a later one.
let queue = Promise.resolve();
function redraw() {
  document.body.ariaBusy = "true";
  const turn = (queue = queue.then(draw).catch(console.error));
  turn.then(() => (document.body.ariaBusy = String(turn !== queue)));
  return turn;
}

function choose(key, value) {
  for (const name of ["dataset", "k", "measure"]) chosen.set(name, byId(name).value);
  if (value) chosen.set(key, value);
  else chosen.delete(key);
  if (!sandboxed) history.pushState(null, "", `#${chosen}`);
  return redraw();
}

// Each table learns how far it must shrink on paper: to the width at which its cells can wrap no further.
function fitToPaper(printing = matchMedia("print").matches) {
  const { classList } = document.body;
  classList.toggle("paper", printing);
  if (!printing) return;
  for (const details of document.querySelectorAll("details")) details.open = true;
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

on("select[id]", "change", ({ target }) => choose(target.id, target.value));
on("select[data-key]", "change", ({ target }) => {
  target.dataset.chosen = target.value;
  redraw();
});
on("[data-ending]", "click", saveFigure);
on("#search", "input", drawGenes);
on("#csv", "click", saveGenes);
on("#copy", "click", copyMethods);
on("#more", "click", () => {
  listing.everyRow = true;
  drawGenes();
});
on("#listed", "click", async ({ target }) => {
  if (target.closest("th button")) sortGenes(target.closest("button").value);
  if (target.matches("td button")) {
    await choose("gene", target.value);
    byId("gene").scrollIntoView({ block: "nearest" });
  }
});
// Following a link to a section would replace the choices in the address.
on('a[href^="#"]', "click", (event) => {
  event.preventDefault();
  byId(event.target.getAttribute("href").slice(1)).scrollIntoView();
});
addEventListener("popstate", () => {
  chosen = new URLSearchParams(location.hash.slice(1));
  redraw();
});
addEventListener("beforeprint", () => fitToPaper(true));
addEventListener("afterprint", () => fitToPaper());
matchMedia("print").addEventListener("change", () => fitToPaper());
redraw();
