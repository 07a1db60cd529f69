// The rows on the screen at first, and those on paper or after a search.
const FIRST_GENES = 20;
const GENES_SHOWN = 200;
const MOST_LEVEL_HEADINGS = 7;
// A selector's column holds the first of these that the run has.
const SHARES = ["confirmed", "replication", "frequency"];
// The genes of the view and those `found`, the table's columns, and how the reader has sorted and unfolded it.
const listing = { facts: [], genes: [], found: [], unlisted: [], columns: [], sorted: null, direction: 1, everyRow: false };

const percent = (share) => `${Math.round(100 * share)}%`;
// No forecast is certain.
const chance = (share) => (share < 0.995 ? percent(share) : ">99%");
const yesOrNo = (share) => (share ? "yes" : "no");
const fixed = (value) => (Math.abs(value) < 0.05 ? value.toPrecision(2) : value.toFixed(2));
const signed = (value) => (value > 0 ? "+" : "") + fixed(value);
const small = (value) => (value > 0 && value < 0.001 ? value.toExponential(1) : value.toPrecision(2));

// A column has a `name` for the CSV file, a `heading`, each gene's `value`, and a `text` if that is a number.
// A `mark`, such as "tie", stands in place of a value, on the page and in the file.
function factColumns(genes) {
  const fact = (name, heading, text, descending) => ({ name, heading, text, descending, value: (gene) => gene[name] ?? null });
  const named = genes.some((gene) => gene.symbol);
  return [
    ...(named ? [{ ...fact("symbol", "Gene"), shown: (gene) => gene.symbol || gene.feature }] : []),
    fact("feature", named ? "ID" : "Gene"),
    fact("description", "Description"),
    fact("effect", report.words.effect.short, signed, true),
    fact("expected_effect", report.words.expected_effect.short, signed, true),
    fact("highest", "Highest in"),
    fact("mean", "Mean", fixed, true),
    fact("fdr", report.words.fdr.short, small),
    fact("cohorts_confirming", report.words.cohorts_confirming.title, String, true),
  ];
}

// The gene's effect in each cohort, if the dataset is made of several.
function cohortColumns(dataset) {
  const rows = rowsWhere(report.effects, { dataset });
  return distinct(rows.map((row) => row.cohort)).map((cohort) => {
    const byGene = new Map(rows.filter((row) => row.cohort === cohort).map((row) => [row.feature, row]));
    const value = (gene) => byGene.get(gene.feature)?.effect ?? null;
    const shown = (gene) => (byGene.get(gene.feature)?.confirms ? `✓ ${signed(value(gene))}` : null);
    return { name: `effect in ${cohort}`, heading: `Effect in ${cohort}`, value, shown, text: signed, descending: true };
  });
}

// Where cohorts measured each gene, their columns take the place of the forecasts.
function listColumns(list, dataset) {
  const entry = (name, text, descending) => ({
    name, heading: report.words[name]?.title ?? "Rank", text, descending, value: (gene) => gene.entries.get(list)[name],
  });
  const confirmed = { ...entry("confirmed", chance, true), shaded: true };
  if (selectors.get(list).given) return [{ ...confirmed, heading: "Confirmed by these data", text: yesOrNo }];
  const chances = cohortColumns(dataset).length ? [] : [confirmed, entry("replication", chance, true)];
  return [entry("rank", String), ...chances, entry("frequency", percent, true)];
}

function selectorColumns(lists, share) {
  const own = [...lists].map(([label, consensus]) => {
    const { name, judged, votes, given } = selectors.get(label);
    const entry = (gene) => gene.entries.get(label);
    const value = (gene) => (entry(gene)?.tied === false && !given ? entry(gene)[share] : null);
    return {
      name: `${judged ? label : name} ${share}`,
      heading: consensus ? `${name} †` : name,
      value,
      mark: (gene) => (entry(gene)?.tied ? "tie" : entry(gene) && value(gene) === null ? "listed" : null),
      text: share === "frequency" ? percent : chance,
      descending: true, shaded: votes, upright: lists.size > MOST_LEVEL_HEADINGS, classes: [judged && "judged", !votes && "quiet"],
    };
  });
  return [{ name: "lists", heading: "Lists", value: (gene) => gene.votes, text: String, descending: true }, ...own];
}

// One gene per row: those of the first list by their rank, then those that most selectors list.
function collectGenes(view, dataset, ranked) {
  const entries = rowsWhere(report.entries, { dataset: view.dataset, k: view.k });
  const consensus = new Map(entries.map((entry) => [entry.selector, entry.consensus]));
  const { list } = view;
  listing.facts = rowsWhere(report.facts, { dataset: view.dataset }).map((row) => ({ ...row, ...searchable(row) }));
  const facts = new Map(listing.facts.map((row) => [row.feature, row]));
  const genes = new Map();
  for (const entry of entries.filter((entry) => !list || (entry.selector === list && !entry.tied))) {
    if (!genes.has(entry.feature)) genes.set(entry.feature, { ...facts.get(entry.feature), votes: 0, entries: new Map() });
    genes.get(entry.feature).entries.set(entry.selector, entry);
    if (!entry.tied && selectors.get(entry.selector).votes) genes.get(entry.feature).votes++;
  }
  const rank = (gene, entry = gene.entries.get(list || ranked[0])) => (entry?.tied === false ? entry.rank : 1e9);
  listing.genes = [...genes.values()].sort((a, b) => rank(a) - rank(b) || b.votes - a.votes);
  for (const gene of listing.genes) {
    const { lasting } = gene.entries.get(list || ranked.find((selector) => gene.entries.has(selector)));
    gene.expected_effect = lasting === null ? null : lasting * gene.effect;
  }
  const chosenEntries = entries.filter((entry) => !selectors.get(entry.selector).given);
  const share = SHARES.find((name) => chosenEntries.some((entry) => entry[name] !== null)) ?? SHARES.at(-1);
  const lists = new Map(ranked.map((selector) => [selector, consensus.get(selector)]));
  const filled = (column) => listing.genes.some((gene) => (column.value(gene) ?? "") !== "");
  listing.columns = [...factColumns(listing.genes), ...cohortColumns(view.dataset), ...(list ? listColumns(list, view.dataset) : [])].filter(filled);
  if (!list) listing.columns.push(...selectorColumns(lists, share));
  byId("columns").textContent = listing.genes.length ? explanation(dataset, list, share, lists, entries) : "";
  const cautions = [
    !dataset.signal && "No signal was detected in this dataset, so any of these genes may be here by chance.",
    !dataset.symbols && "This dataset has no gene symbols, so search by ID or description. The option features adds them from a table.",
  ];
  byId("cautions").replaceChildren(...cautions.filter(Boolean).map((text) => element("p", {}, text)));
}

function explanation(dataset, list, share, lists, entries) {
  const term = (name) => `${report.words[name].title} (${name}): ${report.words[name].meaning}`;
  const terms = listing.columns.map(({ name }) => name).filter((name) => name !== "effect" && name in report.words);
  const ties = entries.some((entry) => entry.tied && (!list || entry.selector === list));
  return [
    list ? `The list of ${list} from all samples.` : `A selector's column has its list from all samples. ${term(share)}`,
    !list && "Lists counts the selectors that chose the gene; controls, given lists and ties do not count.",
    listing.columns.some(({ name }) => name === "effect") && dataset.effect,
    ...terms.filter((name) => name !== "confirmed" || !selectors.get(list).given).map(term),
    terms.includes("cohorts_confirming") && "✓ marks a cohort that confirms the gene.",
    !list && terms.includes("cohorts_confirming") && share !== "frequency" &&
      "These chances are forecasts for a new study like all the samples that chose the list. Another cohort may show less.",
    ties && (list ? "Genes that only a tie-break listed are left out." : '"tie" marks a gene that only a tie-break listed.'),
    !list && [...lists.values()].includes(true) && "† Consensus of repeated fits.",
    "Click a heading to sort.",
  ].filter(Boolean).join(" ");
}

// Bring the table to the view, and add to that the list and the gene that are shown. An unchanged table keeps its focus.
function showGenes(view, dataset) {
  const present = new Set(rowsWhere(report.entries, { dataset: view.dataset, k: view.k, rank: 1 }).map((row) => row.selector));
  const ranked = dataset.ranked[dataset.sizes.indexOf(view.k)].filter((label) => present.has(label));
  ranked.sort((a, b) => selectors.get(b).judged - selectors.get(a).judged);
  view.list = offer(byId("list"), ["", ...ranked], chosen.get("list"), "", (label) => selectorName(label) || "all selectors");
  const state = JSON.stringify([view.dataset, view.k, view.list]);
  if (state !== listing.state) collectGenes(view, dataset, ranked);
  if (state !== listing.state || view.search !== listing.search) {
    Object.assign(listing, { state, search: view.search });
    const terms = readSearch(view.search, view.dataset);
    listing.found = listing.genes.filter((gene) => !terms.length || terms.some(({ matches }) => matches(gene)));
    // The forest plot is there for genes in no list too.
    listing.unlisted = report.figures.forest ? terms.flatMap(({ matches }) => geneIndex(view.dataset).genes.filter(matches)) : [];
    drawSearch(terms, listing.genes, view, dataset);
    drawGenes();
  }
  const offered = [...listing.found, ...listing.unlisted];
  view.gene = (offered.find((gene) => gene.feature === chosen.get("gene")) ?? offered[0] ?? listing.genes[0])?.feature;
}

// The genes that were found, in the chosen order. A gene without a value comes last either way.
function sortedGenes() {
  const column = listing.columns.find(({ name }) => name === listing.sorted);
  if (!column) return listing.found;
  const compare = column.text ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const blank = (gene) => Number((column.value(gene) ?? "") === "");
  return [...listing.found].sort((a, b) => blank(a) - blank(b) || listing.direction * compare(column.value(a), column.value(b)));
}

const classesOf = (column) => [column.text ? "figure" : column.name, ...(column.classes ?? [])].filter(Boolean).join(" ");

function geneCell(gene, column, place) {
  const value = column.value(gene);
  const text = column.mark?.(gene) ?? column.shown?.(gene) ?? (value === null ? "" : (column.text ?? String)(value));
  const content = place || !(report.figures.gene || report.figures.forest) ? text : element("button", { value: gene.feature }, text);
  const cell = element("td", { className: classesOf(column) }, content);
  if (column.name === "description") cell.title = text;
  if (column.shaded && value !== null) cell.style.background = `rgba(0, 114, 178, ${0.06 + 0.3 * value})`;
  return cell;
}

function headingCell(column) {
  const order = column.name === listing.sorted ? (listing.direction > 0 ? "ascending" : "descending") : "none";
  const className = `${classesOf(column)}${column.upright ? " upright" : ""}`;
  const button = element("button", { value: column.name }, element("span", {}, column.heading));
  return element("th", { className, ariaSort: order }, button);
}

function drawGenes() {
  const found = sortedGenes();
  const shown = listing.everyRow ? found : found.slice(0, GENES_SHOWN);
  const lines = shown.map((gene) => element("tr", {}, ...listing.columns.map((column, place) => geneCell(gene, column, place))));
  const visible = listing.everyRow || listing.search.trim() ? shown.length : Math.min(shown.length, FIRST_GENES);
  for (const line of lines.slice(visible)) line.className = "on-paper";
  const head = element("thead", {}, element("tr", {}, ...listing.columns.map(headingCell)));
  byId("listed").replaceChildren(...(lines.length ? [head, element("tbody", {}, ...lines)] : []));
  byId("more").hidden = visible === found.length && !listing.everyRow;
  byId("more").textContent = listing.everyRow ? "Show fewer genes" : `Show all ${found.length} genes`;
  byId("csv").hidden = !found.length;
  byId("found").textContent = listing.genes.length
    ? `${found.length} of ${listing.genes.length} genes`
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

function saveGenes(button, view) {
  const rows = sortedGenes().map((gene) => listing.columns.map((column) => column.mark?.(gene) ?? column.value(gene)));
  const lines = [listing.columns.map((column) => column.name), ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`);
  const address = () => URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  const search = view.search.trim() ? ["search", view.search.trim()] : [];
  saveFile(button, ["genes", view.dataset, `k${view.k}`, view.list || "all", ...search], "csv", address, "signatures.csv and lists/ in the results folder");
}
