// Error against allowance: a strip for each operation, with a mark wherever results fall.

const kToneMarks = {
  plain: { shape: "circle", kind: "plain", meaning: "exact or only rounded" },
  warning: { shape: "triangle", kind: "warning hollow", meaning: "known, requested or unproven" },
  bad: { shape: "cross", kind: "bad", meaning: "a fault" },
};

// The distinct results of the selection, with their case.
function resultsIn({ rows, columns }) {
  const distinct = [...grouped(columns, (column) => column.cells).values()].map(([first]) => first);
  return [...rows].sort((a, b) => a.case - b.case).flatMap((row) => {
    const results = new Set(distinct.map((column) => resultAt(column, row.case)));
    return [...results]
      .filter((result) => result?.share !== undefined)
      .map((result) => ({ result, of: data.cases[row.case] }));
  });
}

// A result's `share` is a position in data.shares: the bins of a logarithmic scale, and at its ends
// those for what such a scale cannot hold.
function errorChart(width, points, openCase) {
  const strips = [...grouped(points, (point) => text(point.of.operation))];
  const [left, top, pitch] = [84, 24, 21];
  const bottom = top + strips.length * pitch;
  const labelWidth = Math.max(28, width / 18);
  const apart = data.shares.filter((bin) => bin.label).length;
  const slot = (width - left - 4 - apart * labelWidth) / (data.shares.length - apart);
  let edge = left;
  const bins = data.shares.map((bin) => {
    const own = bin.label ? labelWidth : slot;
    edge += own;
    return { ...bin, middle: edge - own / 2, end: edge };
  });
  const limit = bins.find((bin) => bin.exponent === 0).end;
  const ticks = bins.map((bin) => {
    const labels = bin.label && caption(bin.middle, bottom + 12, "middle", bin.label);
    if (bin.exponent === undefined) return labels;
    const roomy = slot > 14 || [-3, 0].includes(bin.exponent);
    return [labels, rule(bin.end, top, bin.end, bottom),
      roomy && caption(bin.end, bottom + 12, "middle", powerOfTen(bin.exponent))];
  });
  const rows = strips.map(([operation, own], i) => {
    const y = top + (i + 0.5) * pitch;
    const places = grouped(own, ({ result }) => `${result.share} ${result.tone}`);
    const marks = [...places.values()].map((alike) => {
      const [{ result, of }] = alike;
      const { shape, kind, meaning } = kToneMarks[text(result.tone)];
      const least = shape === "circle" ? 2.2 : 4;
      const radius = Math.min(least + Math.log2(alike.length) * 0.6, 7, slot + 3);
      const words = `${counted(alike.length, "result")}, ${meaning}, such as ${text(of.id)}`;
      const x = bins[result.share].middle;
      const mark = marker(shape, x, y, radius, `${kind} target`, svg("title", {}, words));
      mark.addEventListener("click", () => openCase(text(of.id)));
      return mark;
    });
    return [rule(left, y, width - 4, y), caption(left - 8, y, "end", operation, "strong"), marks];
  });
  const beyond = bins.at(-2).end - limit;
  return drawing(width, bottom + 40, "Error as a share of the allowance, for each operation",
    svg("rect", { x: limit, y: top, width: beyond, height: bottom - top, class: "beyond" }),
    ticks, rule(limit, 2, limit, bottom, "limit"),
    caption(limit - 6, 10, "end", "within the allowance", "strong"),
    caption(limit + 6, 10, "start", "beyond it", "strong"),
    caption((left + width) / 2, bottom + 31, "middle", "error ÷ allowance"),
    rows);
}

class Errors {
  constructor(parent, openCase) {
    this.openCase = openCase;
    this.figure = html("figure", {});
    this.legend = html("ul", { class: "legend" });
    parent.append(this.figure, this.legend);
    followWidth(this.figure, () => this.draw());
  }

  show(selection) {
    this.points = resultsIn(selection);
    const byTone = grouped(this.points, ({ result }) => text(result.tone));
    const tones = Object.entries(kToneMarks);
    this.legend.replaceChildren(...tones.map(([tone, { shape, kind, meaning }]) =>
      html("li", {}, drawing(14, 14, shape, marker(shape, 7, 7, 4.5, kind)),
        `${meaning} (${withCommas(byTone.get(tone)?.length ?? 0)})`)));
    this.draw();
  }

  draw() {
    this.figure.replaceChildren(this.points.length === 0
      ? quiet("No judged result matches the filters.")
      : errorChart(this.figure.clientWidth, this.points, this.openCase));
  }
}
