// A search for one gene or several, which says of each whether it was chosen, only measured, or neither.

const lower = (text) => (text ?? "").toLowerCase();

// What a gene is found by: any of its `names` in full, or a part of its `text`. A probe may have several symbols.
function searchable({ feature, symbol, description }) {
  const names = [feature, symbol, ...lower(symbol).split(/\/\/\/|[,;|]/)].map((name) => lower(name).trim());
  return { feature, names, text: lower(`${feature}\n${symbol}\n${description}`) };
}

const indexes = new Map();

// All measured genes of a dataset. Results of an earlier format know only the listed ones, and are not `complete`.
function geneIndex(dataset) {
  if (!indexes.has(dataset)) {
    const [ids, symbols, descriptions] =
      report.measured.find((each) => each.datasets.includes(dataset))?.columns.map((column) => column.split("\0")) ?? [];
    const rows = ids?.map((feature, row) => ({ feature, symbol: symbols[row], description: descriptions[row] }));
    const genes = (rows ?? rowsWhere(report.facts, { dataset })).map(searchable);
    indexes.set(dataset, { genes, names: new Set(genes.flatMap((gene) => gene.names)), complete: Boolean(ids) });
  }
  return indexes.get(dataset);
}

// Text that is found as it stands is one term. Other text is divided at commas, and then at spaces.
function termsOf(text, index, separators = [/[,;]/, /\s/]) {
  const term = text.trim();
  const key = lower(term);
  if (!term) return [];
  if (!separators.length || index.names.has(key) || index.genes.some((gene) => gene.text.includes(key))) return [term];
  return term.split(separators[0]).flatMap((part) => termsOf(part, index, separators.slice(1)));
}

// Each term with its test. The full name of a gene finds that gene alone, so that ABL1 does not bring CABLES1.
function readSearch(text, dataset) {
  if (!text.trim()) return [];
  const index = geneIndex(dataset);
  return distinct(termsOf(text, index)).map((term) => {
    const key = lower(term);
    const exact = index.names.has(key);
    return { term, exact, matches: (gene) => (exact ? gene.names.includes(key) : gene.text.includes(key)) };
  });
}

// The heading under which a term is reported, and the term with what there is to add.
function searchResult({ term, exact, matches }, genes, view, dataset) {
  const index = geneIndex(view.dataset);
  const shown = genes.filter(matches);
  const picked = shown.filter((gene) => view.list || gene.votes);
  if (exact && !genes.length) return ["Measured; signatures.csv says whether it was chosen at this size", term];
  if (exact && picked.length) return [view.list ? `In the list of ${view.list}` : "Chosen", term];
  if (exact) {
    const heading = view.list ? `Measured, but not in the list of ${view.list}` : "Measured, but not chosen";
    const longer = firstLongerList(matches, view);
    const notes = [shown.length && "listed only by a control, a given list or a tie-break", longer && `in the top ${longer}`];
    return [heading, notes.some(Boolean) ? `${term} (${notes.filter(Boolean).join("; ")})` : term];
  }
  const measured = index.genes.filter(matches).length;
  if (measured) {
    const counts = [index.complete && `${measured} measured`, genes.length && `${picked.length} chosen`].filter(Boolean);
    return ["No gene's full name, but part of a name or description", counts.length ? `${term} (${counts.join(", ")})` : term];
  }
  if (!index.complete) return ["In no list; these results do not record which genes were measured", term];
  if (!dataset.symbols) return ["Not found; without gene symbols, a gene may hide behind its ID", term];
  return [`Not measured${report.figures.forest ? " in every cohort" : ""} by this name, or left out when the data were loaded`, term];
}

// The shortest longer list in which a selector chooses the gene.
function firstLongerList(matches, view) {
  const sizes = listing.facts
    .filter(matches)
    .flatMap(({ feature }) => rowsWhere(report.entries, { dataset: view.dataset, feature, tied: false }))
    .filter(({ k, selector }) => k > view.k && (view.list ? selector === view.list : selectors.get(selector).votes))
    .map(({ k }) => k);
  return sizes.length ? Math.min(...sizes) : null;
}

// Where there is a forest plot, a click on a measured gene draws it.
function drawSearch(terms, genes, view, dataset) {
  const groups = new Map();
  for (const term of terms) {
    const [heading, text] = searchResult(term, genes, view, dataset);
    const gene = term.exact && (genes.find(term.matches) ?? listing.unlisted.find(term.matches));
    const entry = gene && report.figures.forest ? element("button", { value: gene.feature }, text) : text;
    groups.set(heading, groups.has(heading) ? [...groups.get(heading), ", ", entry] : [entry]);
  }
  const lines = [...groups].map(([heading, entries]) => element("li", {}, element("b", {}, `${heading}: `), ...entries));
  byId("searched").replaceChildren(...lines);
}
