const drawn = new Map();

// The rows of the view, and the value that each of the figure's keys took. Where a figure lacks the chosen
// measure or menu entry, it shows its first.
function rowsOfView(box, figure, view) {
  const fixed = figure.keys.filter((key) => ["dataset", "k", "list", "gene"].includes(key) && view[key]);
  const taken = Object.fromEntries(fixed.map((key) => [key, view[key]]));
  let rows = rowsWhere(figure.table, taken);
  for (const key of [...figure.keys, figure.narrowedBy].filter((key) => key && !(key in taken))) {
    const values = distinct(rows.map((row) => row[key]));
    const menu = box.querySelector(`[data-key=${key}]`);
    const liked = key in report.measures ? [view.measure, report.measures[key]] : [];
    const all = key === figure.narrowedBy ? [""] : [];
    taken[key] = menu
      ? offer(menu, [...all, ...values], menu.dataset.chosen, undefined, (value) => value || "all")
      : (liked.find((value) => values.includes(value)) ?? values[0]);
    if (taken[key] !== "") rows = rows.filter((row) => row[key] === taken[key]);
  }
  return { rows, taken };
}

function nothingToDraw(name, view) {
  return name === "gene" && view.gene
    ? `The page does not hold the values of ${view.gene}. To keep it small, it has only those of the first genes.`
    : "There is nothing to draw for what is chosen.";
}

async function drawFigure(name, figure, view) {
  const box = byId(name);
  const { rows, taken } = rowsOfView(box, figure, view);
  const measure = taken.measure ?? taken.similarity;
  const replaced = measure && view.measure !== measure && view.measure !== report.measures.measure;
  box.querySelector(".said").textContent = replaced ? `This figure has no ${view.measure}, and shows ${measure}.` : "";
  const state = JSON.stringify(taken);
  if (drawn.get(name)?.state === state) return;
  drawn.get(name)?.chart?.finalize();
  drawn.set(name, { state, taken });
  const target = box.querySelector(".chart");
  box.querySelector(".save").hidden = !rows.length;
  if (!rows.length) {
    target.replaceChildren(element("p", {}, nothingToDraw(name, view)));
    return;
  }
  const title = { text: rows[0].heading.split("\n"), subtitle: rows[0].note.split("\n") };
  const spec = { ...figure.specs[rows[0].look], title, datasets: { rows } };
  drawn.get(name).chart = await vegaEmbed(target, spec, { actions: false, renderer: "svg" });
}

function saveFigure({ target }) {
  const name = target.closest("figure").id;
  const { chart, taken } = drawn.get(name);
  const { ending } = target.dataset;
  const words = Object.entries(taken).map(([key, value]) => (key === "k" ? `k${value}` : value));
  const address = () => chart.view.toImageURL(ending, ending === "png" ? 5 : 1);
  saveFile(target, [name, ...words.filter(Boolean)], ending, address, "figures/ beside it");
}
