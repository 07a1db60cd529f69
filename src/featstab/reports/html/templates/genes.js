const GENES_SHOWN = 200;
// What a selector's column holds: the first of these that the run has.
const SHARES = {
  confirmed: "the chance that a new study of your size confirms the gene (same direction, p below 0.05)",
  replication: "the chance that a new study of your size lists the gene too",
  frequency: "the share of the training sets in which it lists the gene too",
};
// The genes of the view, the table's columns, and how the reader has sorted and unfolded it.
const listing = { genes: [], columns: [], sorted: null, direction: 1, everyRow: false };

const percent = (share) => `${Math.round(100 * share)}%`;
// No forecast is certain.
const chance = (share) => (share < 0.995 ? percent(share) : ">99%");
const fixed = (value) => (Math.abs(value) < 0.05 ? value.toPrecision(2) : value.toFixed(2));
const signed = (value) => (value > 0 ? "+" : "") + fixed(value);
const small = (value) => (value > 0 && value < 0.001 ? value.toExponential(1) : value.toPrecision(2));

// A column has a `name` for the CSV file, a `heading`, each gene's `value`, and a `text` if that is a number.
function factColumns(genes) {
  const fact = (name, heading, text, descending) => ({ name, heading, text, descending, value: (gene) => gene[name] });
  const named = genes.some((gene) => gene.symbol);
  return [
    ...(named ? [{ ...fact("symbol", "Gene"), shown: (gene) => gene.symbol || gene.feature }] : []),
    fact("feature", named ? "ID" : "Gene"),
    fact("description", "Description"),
    fact("effect", "Effect", signed, true),
    fact("expected_effect", "Expected effect", signed, true),
    fact("highest", "Highest in"),
    fact("mean", "Mean", fixed, true),
    fact("fdr", "FDR", small),
  ];
}

function listColumns(list) {
  const entry = (name, heading, text, descending) => ({
    name, heading, text, descending, value: (gene) => gene.entries.get(list)[name],
  });
  return [
    entry("rank", "Rank", String),
    { ...entry("confirmed", "Chance of being confirmed", chance, true), shaded: true },
    entry("replication", "Chance of coming back", chance, true),
    entry("frequency", "Share of training sets", percent, true),
  ];
}

function selectorColumns(lists, share) {
  const own = [...lists].map(([selector, consensus]) => {
    const entry = (gene) => gene.entries.get(selector);
    return {
      name: `${selector} ${share}`,
      heading: consensus ? `${selector} †` : selector,
      value: (gene) => (entry(gene)?.tied === false ? entry(gene)[share] : null),
      shown: (gene) => (!entry(gene) ? "" : entry(gene).tied ? "tie" : entry(gene)[share] === null ? "listed" : null),
      text: share === "frequency" ? percent : chance, descending: true, shaded: true, upright: lists.size > 5,
    };
  });
  return [{ name: "lists", heading: "Lists", value: (gene) => gene.votes, text: String, descending: true }, ...own];
}

// One gene per row: those of the best selector's list by their rank, then those that most selectors list.
function collectGenes(view, dataset) {
  const entries = rowsWhere(report.entries, { dataset: view.dataset, k: view.k });
  const consensus = new Map(entries.map((entry) => [entry.selector, entry.consensus]));
  const ranked = dataset.ranked[dataset.sizes.indexOf(view.k)].filter((selector) => consensus.has(selector));
  const list = offer(byId("list"), ["", ...ranked], view.list, "", (value) => value || "all selectors");
  const facts = new Map(rowsWhere(report.facts, { dataset: view.dataset }).map((row) => [row.feature, row]));
  const genes = new Map();
  for (const entry of entries.filter((entry) => !list || (entry.selector === list && !entry.tied))) {
    if (!genes.has(entry.feature)) genes.set(entry.feature, { ...facts.get(entry.feature), votes: 0, entries: new Map() });
    genes.get(entry.feature).entries.set(entry.selector, entry);
    genes.get(entry.feature).votes += entry.tied ? 0 : 1;
  }
  const rank = (gene, entry = gene.entries.get(list || ranked[0])) => (entry?.tied === false ? entry.rank : 1e9);
  listing.genes = [...genes.values()].sort((a, b) => rank(a) - rank(b) || b.votes - a.votes);
  for (const gene of listing.genes) {
    const { lasting } = gene.entries.get(list || ranked.find((selector) => gene.entries.has(selector)));
    gene.expected_effect = lasting === null ? null : lasting * gene.effect;
  }
  const share = ["confirmed", "replication"].find((name) => entries.some((entry) => entry[name] !== null)) ?? "frequency";
  const lists = new Map(ranked.map((selector) => [selector, consensus.get(selector)]));
  const filled = (column) => listing.genes.some((gene) => (column.value(gene) ?? "") !== "");
  listing.columns = [...factColumns(listing.genes), ...(list ? listColumns(list) : [])].filter(filled);
  if (!list) listing.columns.push(...selectorColumns(lists, share));
  listing.words = ["genes", view.dataset, `k${view.k}`, list || "all"];
  byId("columns").textContent = explanation(dataset, list, share, lists, entries);
  return list;
}

function explanation(dataset, list, share, lists, entries) {
  const has = (name) => listing.columns.some((column) => column.name === name);
  const ties = entries.some((entry) => entry.tied && (!list || entry.selector === list));
  return [
    list ? `The list of ${list} from the whole dataset.` : `Each selector's list from the whole dataset; its column gives ${SHARES[share]}.`,
    has("confirmed") && `The shaded column gives ${SHARES.confirmed}.`,
    has("effect") && dataset.effect,
    has("expected_effect") && "Expected effect is what new patients should show: less, since luck helped to choose the gene.",
    has("fdr") && "FDR is the false discovery rate of the gene's own test.",
    ties && (list ? "Genes that only a tie-break listed are left out." : '"tie" marks a gene that only a tie-break listed.'),
    !list && [...lists.values()].includes(true) && "† Consensus of repeated fits.",
    "Click a heading to sort.",
  ].filter(Boolean).join(" ");
}

// The genes that match the search, in the chosen order. A gene without a value comes last either way.
function foundGenes() {
  const text = byId("search").value.trim().toLowerCase();
  const found = listing.genes.filter((gene) => `${gene.feature}\n${gene.symbol}\n${gene.description}`.toLowerCase().includes(text));
  const column = listing.columns.find(({ name }) => name === listing.sorted);
  if (!column) return found;
  const compare = column.text ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const blank = (gene) => Number((column.value(gene) ?? "") === "");
  return found.sort((a, b) => blank(a) - blank(b) || listing.direction * compare(column.value(a), column.value(b)));
}

function geneCell(gene, column, place) {
  const value = column.value(gene);
  const text = column.shown?.(gene) ?? (value === null ? "" : (column.text ?? String)(value));
  const content = place || !report.figures.gene ? text : element("button", { value: gene.feature }, text);
  const cell = element("td", { className: column.text ? "figure" : column.name }, content);
  if (column.name === "description") cell.title = text;
  if (column.shaded && value !== null) cell.style.background = `rgba(0, 114, 178, ${0.06 + 0.3 * value})`;
  return cell;
}

function headingCell(column) {
  const order = column.name === listing.sorted ? (listing.direction > 0 ? "ascending" : "descending") : "none";
  const className = column.upright ? "upright" : column.text ? "figure" : "";
  const button = element("button", { value: column.name }, element("span", {}, column.heading));
  return element("th", { className, ariaSort: order }, button);
}

function drawGenes() {
  const found = foundGenes();
  const shown = listing.everyRow ? found : found.slice(0, GENES_SHOWN);
  const lines = shown.map((gene) => element("tr", {}, ...listing.columns.map((column, place) => geneCell(gene, column, place))));
  const head = element("thead", {}, element("tr", {}, ...listing.columns.map(headingCell)));
  byId("listed").replaceChildren(...(lines.length ? [head, element("tbody", {}, ...lines)] : []));
  byId("more").hidden = shown.length === found.length;
  byId("csv").hidden = !found.length;
  byId("found").textContent = listing.genes.length
    ? `${found.length} of ${listing.genes.length} genes${shown.length < found.length ? `; the first ${shown.length} are shown` : ""}`
    : "The page holds no lists of this dataset and size; see signatures.csv.";
}

function sortGenes(name) {
  const first = listing.columns.find((column) => column.name === name).descending ? -1 : 1;
  listing.direction = listing.sorted === name ? -listing.direction : first;
  listing.sorted = name;
  drawGenes();
  [...byId("listed").querySelectorAll("th button")].find((button) => button.value === name).focus();
}

// As in the results' own files, text that a spreadsheet would run gets an apostrophe first.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^ *[=+\-@']/.test(value) ? `'${value}` : value;
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function saveGenes({ target }) {
  const rows = foundGenes().map((gene) => listing.columns.map((column) => column.value(gene)));
  const lines = [listing.columns.map((column) => column.name), ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`);
  const address = () => URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  saveFile(target, listing.words, "csv", address, "signatures.csv and lists/ in the results folder");
}
