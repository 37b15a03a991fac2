// The distance between two runs by step, and their losses and rates.

// `columns` are places in a point, which starts with its step.
const kPlots = [
  { name: "Distance between the parameters", columns: [1], logarithmic: true },
  { name: "Loss", columns: [2, 3], logarithmic: false },
  { name: "Learning rate", columns: [4, 5], logarithmic: false },
];

function plotOf({ name, columns, logarithmic }, points, width) {
  const series = columns.map((column) =>
    points.filter((point) => point[column] !== null)
      .map((point) => [point[0], typeof point[column] === "number" ? point[column] : NaN]));
  if (series.some((values) => values.length === 0)) return [];
  const legend = columns.length > 1 && html("ul", { class: "legend" },
    ["A", "B"].map((side, style) => html("li", {}, seriesSample(style), side)));
  const chart = lineChart({ width, series, logarithmic, label: `${name} after each step` });
  return html("figure", {}, html("h3", {}, name), chart, legend);
}

function showDrift(parent) {
  const plots = html("div", {});
  const menu = html("select", { name: "process", oninput: () => draw() },
    data.pairs.map(({ process }, i) => option(i, process)));
  const draw = () => {
    const { points } = data.pairs[menu.value];
    plots.replaceChildren(...kPlots.flatMap((plot) => plotOf(plot, points, plots.clientWidth)));
  };
  if (data.pairs.length > 1) parent.append(html("div", { class: "controls" }, labelled("Process", menu)));
  parent.append(plots);
  followWidth(plots, draw);
  draw();
}

if (data.pairs.length > 0) showDrift(byId("drift"));
