// Training error by step: a line for each distinct result of one case.

const kMeasures = [
  { field: "float64", name: "Distance from float64", logarithmic: true },
  { field: "mpfr", name: "Distance from MPFR", logarithmic: true },
  { field: "loss", name: "Loss", logarithmic: false },
];

// JSON has no infinities or NaNs, so those come as text.
const numberOf = (value) => (typeof value === "number" ? value : NaN);
const spelled = (value) => (typeof value === "number" ? value.toPrecision(4) : (value ?? ""));

class Training {
  constructor(parent) {
    this.caseMenu = html("select", { name: "training", oninput: () => this.draw() },
      data.training.map((position) => option(position, text(data.cases[position].id))));
    this.measureMenu = html("select", { name: "measure", oninput: () => this.draw() },
      kMeasures.map(({ name }, i) => option(i, name)));
    this.figure = html("figure", {});
    this.legend = html("ul", { class: "legend" });
    this.numbers = html("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": "Training, in numbers" });
    parent.append(
      html("div", { class: "controls" }, labelled("Case", this.caseMenu), labelled("Measure", this.measureMenu)),
      html("div", { class: "beside" }, this.figure, this.legend),
      html("details", {}, html("summary", { class: "quiet" }, "The numbers"), this.numbers));
    followWidth(this.figure, () => this.draw());
  }

  show(selection) {
    this.selection = selection;
    this.draw();
  }

  draw() {
    const position = Number(this.caseMenu.value);
    const { field, name, logarithmic } = kMeasures[this.measureMenu.value];
    const letters = lettersOf(columnsOf(this.selection.scope), position);
    const lines = columnsByResult(this.selection.columns, position, letters)
      .map(([result, columns]) => ({ result, columns, points: (result.growth ?? []).filter((p) => field in p) }))
      .filter(({ points }) => points.length > 0);
    const series = lines.map(({ points }) => points.map((p) => [p.step, numberOf(p[field])]));
    this.figure.replaceChildren(lines.length === 0
      ? html("p", { class: "quiet" }, "This was not measured for this case, library and machine.")
      : lineChart({ width: this.figure.clientWidth, series, logarithmic, label: `${name} after each step` }));
    const named = lines.slice(0, kSeriesStyles);
    this.legend.replaceChildren(...named.map(({ result, columns }, style) =>
      html("li", {}, seriesSample(style), cellOf(result, letters), html("div", {}, placesOf(columns, 2)))));
    if (lines.length > named.length) {
      this.legend.append(html("li", {}, seriesSample(kSeriesStyles), counted(lines.length - named.length, "more result")));
    }
    const steps = [...new Set(series.flat().map(([step]) => step))];
    this.numbers.replaceChildren(html("table", { class: "list numbers" },
      html("thead", {}, html("tr", {}, html("th", {}, "Step"), steps.map((step) => html("th", {}, `${step}`)))),
      html("tbody", {}, lines.map(({ result, points }) =>
        html("tr", {}, html("th", {}, cellOf(result, letters)),
          steps.map((step) => html("td", {}, spelled(points.find((p) => p.step === step)?.[field]))))))));
  }
}
