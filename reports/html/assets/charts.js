// Charts in SVG. Series differ in shape and dashes, so none depends on colour.

const svgNamespace = byId("blank-drawing").namespaceURI;
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(svgNamespace, tag), attributes, children);

const kShapes = {
  circle: "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
  square: "M-.9-.9h1.8v1.8h-1.8z",
  triangle: "M0-1.2l1.1 2h-2.2z",
  diamond: "M0-1.25l1.25 1.25l-1.25 1.25l-1.25-1.25z",
  cross: "M-1-1l2 2m0-2l-2 2",
  plus: "M-1.2 0h2.4m-1.2-1.2v2.4",
};
const kDashes = ["none", "7 3", "2 3", "9 3 2 3", "4 4", "12 4"];
const kSeriesStyles = kDashes.length;

function marker(shape, x, y, radius, kind, ...children) {
  const transform = `translate(${x} ${y}) scale(${radius})`;
  const attributes = { d: kShapes[shape], transform, "vector-effect": "non-scaling-stroke" };
  return svg("path", { ...attributes, class: `marker ${kind}` }, children);
}

const drawing = (width, height, label, ...children) =>
  svg("svg", { class: "chart", width, height, role: "img", "aria-label": label }, children);
const rule = (x1, y1, x2, y2, kind = "grid") => svg("line", { x1, y1, x2, y2, class: kind });
const caption = (x, y, anchor, words, kind = "") =>
  svg("text", { x, y, dy: "0.32em", "text-anchor": anchor, class: kind }, words);
const linear = (low, high, from, to) => (value) =>
  high === low ? (from + to) / 2 : from + ((value - low) / (high - low)) * (to - from);
const powerOfTen = (exponent) => (exponent === 0 ? "1" : `1e${exponent}`);

// Multiples of a round step that enclose low and high, about `count` of them.
function ticksAround(low, high, count, leastStep) {
  const rough = Math.max((high - low) / count, Math.abs(high) * 1e-9, leastStep);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.floor(low / step);
  const length = Math.ceil(high / step) - first + 1;
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

// What has no place on the scale gets a line of its own: zero below, infinity and NaN above.
function verticalAxis(values, logarithmic, top, bottom) {
  // Ticks around the very largest and smallest doubles would leave their range.
  const held = (value) => Math.max(-1e306, Math.min(value, 1e306));
  const place = logarithmic ? Math.log10 : held;
  const placed = values.map(place).filter(Number.isFinite);
  const ticks = [];
  const isZero = (value) => logarithmic && value === 0;
  const isOff = (value) => !isZero(value) && !Number.isFinite(place(value));
  if (values.some(isZero)) ticks.push({ y: bottom, label: "0" });
  if (values.some(isOff)) ticks.push({ y: top, label: "∞, NaN" });
  let scale;
  if (placed.length > 0) {
    const low = placed.reduce((a, b) => Math.min(a, b));
    const high = placed.reduce((a, b) => Math.max(a, b));
    const marks = ticksAround(low, high, 5, logarithmic ? 1 : 1e-300);
    const [from, to] = [bottom - 28 * values.some(isZero), top + 28 * values.some(isOff)];
    scale = linear(marks[0], marks.at(-1), from, to);
    for (const mark of marks) {
      ticks.push({ y: scale(mark), label: logarithmic ? powerOfTen(mark) : `${mark}` });
      if (!logarithmic || mark === marks.at(-1) || marks.at(-1) - marks[0] > 2) continue;
      for (const n of [2, 5]) ticks.push({ y: scale(mark + Math.log10(n)), label: `${n}e${mark}` });
    }
  }
  const y = (value) => (isZero(value) ? bottom : isOff(value) ? top : scale(place(value)));
  return { ticks, y };
}

// `style` counts from 0. Series beyond kSeriesStyles are faint, and alike.
function seriesLine(style, points) {
  const d = points.map(([x, y], i) => `${i === 0 ? "M" : "L"}${x} ${y}`).join("");
  if (style >= kSeriesStyles) return svg("path", { d, class: "line faint" });
  return svg("path", { d, class: `line series${style}`, "stroke-dasharray": kDashes[style] });
}

const seriesMarker = (style, x, y) =>
  style < kSeriesStyles && marker(Object.keys(kShapes)[style], x, y, 3.6, `hollow series${style}`);

const seriesSample = (style) =>
  drawing(40, 12, `line ${style + 1}`,
    seriesLine(style, [[0, 6], [40, 6]]), seriesMarker(style, 20, 6));

// Each of `series` is a list of [step, value].
function lineChart({ width, series, logarithmic, label }) {
  const [height, left, right, top, bottom] = [280, 56, width - 14, 12, 240];
  const steps = series.flat().map(([step]) => step);
  const low = steps.reduce((a, b) => Math.min(a, b));
  const high = steps.reduce((a, b) => Math.max(a, b));
  const x = linear(low, high, left + 10, right);
  const axis = verticalAxis(series.flat().map(([, value]) => value), logarithmic, top, bottom);
  const stepTicks = ticksAround(low, high, width / 70, 1).filter((s) => s >= low && s <= high);
  const lines = series.map((values, style) => {
    const points = values.map(([step, value]) => [x(step), axis.y(value)]);
    const marked = points.filter((_, i) => i % Math.ceil(points.length / 20) === 0);
    return [seriesLine(style, points), marked.map((point) => seriesMarker(style, ...point))];
  });
  return drawing(width, height, label,
    axis.ticks.map(({ y, label }) => [rule(left, y, right, y), caption(left - 6, y, "end", label)]),
    stepTicks.map((step) => caption(x(step), bottom + 14, "middle", withCommas(step))),
    caption((left + right) / 2, height - 8, "middle", "step"),
    lines.reverse());
}

// Calls `draw` again whenever the node's width changes.
function followWidth(node, draw) {
  let width = node.clientWidth;
  addEventListener("resize", () => {
    if (width === node.clientWidth) return;
    width = node.clientWidth;
    draw();
  });
}
