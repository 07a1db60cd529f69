// The page computes no statistic: a control only picks which of the packed rows are drawn.
// Users' text is set as text, and is a key only in a Map, where "__proto__" is a name like any other.

const GENES_SHOWN = 200;
const byId = (id) => document.getElementById(id);

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// The rows of a packed table that have the wanted value in each of the named columns.
function rowsWhere(table, wanted) {
  const columns = Object.entries(table);
  const tests = Object.entries(wanted).map(([name, value]) => [table[name].codes, table[name].levels.indexOf(value)]);
  const rows = [];
  for (let row = 0; row < columns[0][1].codes.length; row++) {
    if (tests.every(([codes, code]) => codes[row] === code)) {
      rows.push(Object.fromEntries(columns.map(([name, { levels, codes }]) => [name, levels[codes[row]] ?? null])));
    }
  }
  return rows;
}

// Give a menu these values, and keep its choice if that is still among them.
function offer(menu, values, fallback = values[0], label = String) {
  const chosen = values.find((value) => String(value) === menu.value) ?? fallback;
  menu.replaceChildren(...values.map((value) => new Option(label(value), value, false, value === chosen)));
  return chosen;
}

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

const report = await unpack(byId("payload").textContent);
const drawn = new Map();
let view;
let genes;

function readControls() {
  const name = offer(byId("dataset"), report.datasets.map((dataset) => dataset.name));
  const { sizes, headline, width } = report.datasets.find((dataset) => dataset.name === name);
  const k = offer(byId("k"), sizes, headline, (size) => (size === width ? `all (${size})` : size));
  return { dataset: name, k, measure: byId("measure").value, similarity: byId("similarity").value };
}

async function drawFigure(name, figure) {
  const box = byId(name);
  const wanted = Object.fromEntries(figure.keys.filter((key) => key in view).map((key) => [key, view[key]]));
  let rows = rowsWhere(figure.table, wanted);
  for (const menu of box.querySelectorAll("select")) {
    const key = menu.dataset.key;
    wanted[key] = offer(menu, [...new Set(rows.map((row) => row[key]))]);
    rows = rows.filter((row) => row[key] === wanted[key]);
  }
  const state = JSON.stringify(wanted);
  if (drawn.get(name)?.state === state) return;
  drawn.get(name)?.chart?.finalize();
  drawn.set(name, { state });
  const target = box.querySelector(".chart");
  box.querySelector(".save").hidden = !rows.length;
  if (!rows.length) {
    target.replaceChildren(element("p", "There is nothing to draw for this dataset, size and measure."));
    return;
  }
  const title = { text: rows[0].heading.split("\n"), subtitle: rows[0].note.split("\n") };
  const spec = { ...figure.specs[view[figure.measureKey] ?? ""], title, datasets: { rows } };
  drawn.get(name).chart = await vegaEmbed(target, spec, { actions: false, renderer: "svg" });
}

// One entry per gene of the current lists, those that most selectors chose first.
function collectGenes() {
  const entries = new Map();
  const lists = new Map();
  for (const row of rowsWhere(report.genes, { dataset: view.dataset, k: view.k })) {
    if (!entries.has(row.feature)) entries.set(row.feature, { ...row, votes: 0, weight: 0, cells: new Map() });
    const entry = entries.get(row.feature);
    entry.cells.set(row.selector, row);
    entry.votes += row.tied ? 0 : 1;
    entry.weight += row.tied ? 0 : row.frequency;
    lists.set(row.selector, row.consensus);
  }
  return { lists, entries: [...entries.values()].sort((a, b) => b.votes - a.votes || b.weight - a.weight) };
}

function geneCell(row) {
  if (!row || row.tied) return element("td", row ? "tie" : "");
  const cell = element("td", row.frequency === null ? "listed" : `${Math.round(100 * row.frequency)}%`);
  cell.style.background = `rgba(0, 114, 178, ${0.06 + 0.3 * row.frequency})`;
  return cell;
}

function drawGenes() {
  const text = byId("search").value.trim().toLowerCase();
  const found = genes.entries.filter(({ feature, symbol }) => `${feature}\n${symbol}`.toLowerCase().includes(text));
  const selectors = report.selectors.filter((selector) => genes.lists.has(selector));
  const headings = ["Feature", genes.entries.some((entry) => entry.symbol) ? "Symbol" : "", "Selectors"];
  headings.push(...selectors.map((selector) => (genes.lists.get(selector) ? `${selector} †` : selector)));
  const lines = found.slice(0, GENES_SHOWN).map(({ feature, symbol, votes, cells }) =>
    element(
      "tr",
      ...[feature, symbol, votes].map((value) => element("td", value)),
      ...selectors.map((selector) => geneCell(cells.get(selector))),
    ),
  );
  const head = element("thead", element("tr", ...headings.map((heading) => element("th", heading))));
  byId("genes").querySelector("table").replaceChildren(...(lines.length ? [head, element("tbody", ...lines)] : []));
  byId("found").textContent = genes.entries.length
    ? `${found.length} of ${genes.entries.length} genes${found.length > GENES_SHOWN ? `; the first ${GENES_SHOWN} are shown` : ""}`
    : "The page holds no lists of this dataset and size; see signatures.csv.";
}

async function draw() {
  view = readControls();
  for (const section of document.querySelectorAll(".overview")) {
    section.hidden = section.dataset.dataset !== view.dataset || Number(section.dataset.k) !== view.k;
  }
  genes = collectGenes();
  drawGenes();
  for (const [name, figure] of Object.entries(report.figures)) await drawFigure(name, figure);
}

// One drawing at a time, so that a slow chart of an earlier choice cannot land on top of a later one.
let queue = Promise.resolve();
function redraw() {
  document.body.ariaBusy = "true";
  const turn = (queue = queue.then(draw).catch(console.error));
  turn.then(() => (document.body.ariaBusy = String(turn !== queue)));
}

async function save({ target }) {
  const name = target.closest("figure").id;
  const ending = target.dataset.ending;
  const href = await drawn.get(name).chart.view.toImageURL(ending, ending === "png" ? 5 : 1);
  Object.assign(element("a"), { href, download: `${name}.${ending}` }).click();
}

for (const menu of document.querySelectorAll("select")) menu.addEventListener("change", redraw);
for (const button of document.querySelectorAll(".save button")) button.addEventListener("click", save);
byId("search").addEventListener("input", drawGenes);
redraw();
