// The page computes no statistic: a control only picks which of the packed rows are drawn.
// Users' text is set as text, and is a key only in a Map, where "__proto__" is a name like any other.

const byId = (id) => document.getElementById(id);
const distinct = (values) => [...new Set(values)];
// As in MLflow's artifact view, where a page may neither save a file nor change the address.
const sandboxed = self !== top && self.origin === "null";

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const content = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  for (const table of [content.facts, content.entries, content.effects, ...Object.values(content.figures).map((each) => each.table)]) {
    for (const column of Object.values(table)) column.levels ??= column.texts.map((number) => content.texts[number]);
  }
  return content;
}

const report = await unpack(byId("payload").textContent);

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

// Give a menu these values, and choose the wanted one if it is among them.
function offer(menu, values, wanted, fallback = values[0], label = String) {
  const chosen = values.find((value) => String(value) === wanted) ?? fallback;
  menu.replaceChildren(...values.map((value) => new Option(label(value), value, false, value === chosen)));
  return chosen;
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function say(button, text) {
  button.closest(".controls").querySelector(".said").textContent = text;
}

// Save a file named after these words, or say where it is to be found instead.
async function saveFile(button, words, ending, address, elsewhere) {
  if (sandboxed) {
    say(button, `Files cannot be saved from inside this frame. Download report.html and open it, or look in ${elsewhere}.`);
    return;
  }
  const stem = words.map((word) => String(word).replace(/[^\p{L}\p{N}_-]+/gu, "-").slice(0, 40)).join("_");
  element("a", { href: await address(), download: `${stem}.${ending}` }).click();
}

// The words for a view in the name of a file.
const nameParts = (view) => Object.entries(view).map(([key, value]) => (key === "k" ? `k${value}` : value)).filter(Boolean);

const selectors = new Map(report.selectors.map((each) => [each.label, each]));
const selectorName = (label) => selectors.get(label)?.name ?? label;

// Say that a figure or table shows another measure than the chosen one. At the default, each shows its own.
function otherMeasure(what, shown, view) {
  const name = (measure) => [...byId("measure").options].find((option) => option.value === measure)?.text ?? measure;
  const differs = shown && view.measure !== shown && view.measure !== report.measures.measure;
  return differs ? `This ${what} cannot show the measure ${name(view.measure)}, and shows ${name(shown)}.` : "";
}

// Say why a figure or table has nothing for the chosen view, from the places for which it has something.
function whyMissing(what, places, view) {
  const own = places.filter((place) => (place.dataset ?? view.dataset) === view.dataset);
  const sizes = distinct(own.map((place) => place.k).filter(Boolean)).sort((a, b) => a - b);
  if (!own.length) return `There is no such ${what} for ${view.dataset}.`;
  if (!sizes.length || sizes.includes(view.k)) return `There is no such ${what} for what is chosen.`;
  return `There is no such ${what} at this size. These results have it for the top ${sizes.join(", ")} genes.`;
}

// Change the page, and keep what lies at the top of the screen where it is.
function keepingPlace(change) {
  const top = (node) => node.getBoundingClientRect().top;
  const edge = document.querySelector("header").getBoundingClientRect().bottom + 40;
  const anchor = [...document.querySelectorAll("section, .item")].findLast((node) => node.offsetParent && top(node) <= edge);
  const before = anchor && top(anchor);
  change();
  if (anchor && scrollY) scrollBy(0, top(anchor) - before);
}
