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
    this.numbers = scrolling("Training, in numbers");
    parent.append(
      html("div", { class: "controls" },
        labelled("Case", this.caseMenu), labelled("Measure", this.measureMenu)),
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
      .map(([result, columns]) => ({
        cell: () => cellOf(result, letters),
        columns,
        values: new Map(result.growth?.filter((p) => field in p).map((p) => [p.step, p[field]])),
      }))
      .filter(({ values }) => values.size > 0);
    const series = lines.map(({ values }) => [...values].map(([step, v]) => [step, numberOf(v)]));
    const label = `${name} after each step`;
    this.figure.replaceChildren(lines.length === 0
      ? quiet("This was not measured for this case, library and machine.")
      : lineChart({ width: this.figure.clientWidth, series, logarithmic, label }));
    this.drawLegend(lines);
    this.drawNumbers(lines);
  }

  drawLegend(lines) {
    this.legend.replaceChildren(...lines.slice(0, kSeriesStyles).map(({ cell, columns }, style) =>
      html("li", {}, seriesSample(style), cell(), html("div", {}, placesOf(columns, 2)))));
    if (lines.length <= kSeriesStyles) return;
    const rest = counted(lines.length - kSeriesStyles, "more result");
    this.legend.append(html("li", {}, seriesSample(kSeriesStyles), rest));
  }

  drawNumbers(lines) {
    const steps = [...new Set(lines.flatMap(({ values }) => [...values.keys()]))];
    const headings = ["Step", ...steps].map((step) => html("th", {}, `${step}`));
    this.numbers.replaceChildren(html("table", { class: "list numbers" },
      html("thead", {}, html("tr", {}, headings)),
      html("tbody", {}, lines.map(({ cell, values }) =>
        html("tr", {}, html("th", {}, cell()),
          steps.map((step) => html("td", {}, spelled(values.get(step)))))))));
  }
}
