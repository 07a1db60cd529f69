const drawn = new Map();
// A chart shrinks to fit a narrow screen, but only so far that its text can be read. Then it scrolls sideways.
const LEAST_ZOOM = 0.72;
// The pixels that a chart needs beside its panels, for labels and a legend.
const LABELS = 200;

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
      ? offer(menu, [...all, ...values], chosen.get(menu.name), undefined, (value) => selectorName(value) || "all")
      : (liked.find((value) => values.includes(value)) ?? values[0]);
    if (taken[key] !== "") rows = rows.filter((row) => row[key] === taken[key]);
  }
  return { rows, taken };
}

function nothingToDraw(figure, view) {
  const places = rowsWhere(figure.table, figure.keys.includes("dataset") ? { dataset: view.dataset } : {});
  if (places.length && figure.keys.includes("gene") && view.gene) {
    return `The page does not hold the values of ${view.gene}. To keep it small, it has only those of the leading genes.`;
  }
  return whyMissing("figure", places, view);
}

// Where the screen has no room for a row of panels, let them wrap, each with its labels, and narrow a wide one.
function fitted(spec) {
  const room = document.querySelector("main").clientWidth / LEAST_ZOOM - LABELS;
  if (room < 2 * LABELS) spec = { ...spec, config: { ...spec.config, legend: { ...spec.config.legend, orient: "bottom", columns: 1 } } };
  const { hconcat, vconcat, columns, ...rest } = spec;
  if (columns) return { ...spec, columns: Math.max(1, Math.min(columns, Math.floor(room / (Number(spec.spec.width) || 200)))) };
  if (vconcat) return { ...spec, vconcat: vconcat.map((panel) => (panel.width > room ? { ...panel, width: room } : panel)) };
  if (!hconcat || hconcat.length * hconcat[0].width <= room) return spec;
  return { ...rest, vconcat: JSON.parse(JSON.stringify(hconcat, (key, value) => (key === "labels" ? true : value))) };
}

async function drawFigure(name, view) {
  const box = byId(name);
  const figure = report.figures[name];
  const { rows, taken } = rowsOfView(box, figure, view);
  const said = rows.length ? otherMeasure("figure", taken.measure ?? taken.similarity, view) : nothingToDraw(figure, view);
  const state = JSON.stringify([taken, said]);
  if (drawn.get(name)?.state === state) return;
  // The chart is drawn aside and then swapped in, so the page never collapses under the reader.
  const holder = element("div", {});
  let chart;
  if (rows.length) {
    const title = { text: rows[0].heading.split("\n"), subtitle: rows[0].note.split("\n") };
    const spec = { ...fitted(figure.specs[rows[0].look]), title, datasets: { rows } };
    chart = await vegaEmbed(holder, spec, { actions: false, renderer: "svg" });
    holder.style.setProperty("--least", `${LEAST_ZOOM * holder.querySelector("svg").getAttribute("width")}px`);
  }
  drawn.get(name)?.chart?.finalize();
  drawn.set(name, { state, taken, chart });
  keepingPlace(() => {
    box.querySelector(".said").textContent = said;
    box.querySelector(".save").hidden = !chart;
    box.querySelector(".chart").replaceChildren(holder);
  });
}

function saveFigure(button, name) {
  const { chart, taken } = drawn.get(name);
  const { ending } = button.dataset;
  const address = () => chart.view.toImageURL(ending, ending === "png" ? 5 : 1);
  saveFile(button, [name, ...nameParts(taken)], ending, address, "figures/ beside it");
}
