// One case: the letters of its groups of equal bits, and its details.

const kMostPlaces = 6;

const letterAt = (n) =>
  (n < 26 ? "" : letterAt(Math.floor(n / 26) - 1)) + String.fromCharCode(65 + (n % 26));

// By output hash, in the order of all the scope's columns, so that no filter changes a letter.
function lettersOf(columns, position) {
  const letters = new Map();
  for (const column of columns) {
    const hash = resultAt(column, position)?.hash;
    if (hash !== undefined && !letters.has(hash)) letters.set(hash, letters.size);
  }
  return letters;
}

function cellOf(result, letters) {
  if (!result) return html("span", { class: "cell blank", title: "not run" }, "·");
  const letter = letters.get(result.hash);
  const tone = text(result.tone);
  const kind = tone === "plain" ? `series${(letter ?? 0) % kSeriesStyles}` : tone;
  return html("span", { class: `cell ${kind}`, title: text(result.title) },
    letter !== undefined && letterAt(letter), text(result.mark));
}

// The columns with each result, in the order of their letters.
function columnsByResult(columns, position, letters) {
  const rank = ([result]) => letters.get(result.hash) ?? letters.size;
  return [...grouped(columns, (column) => resultAt(column, position))]
    .filter(([result]) => result)
    .sort((a, b) => rank(a) - rank(b));
}

// A line for each group of machines.
function placesOf(columns, most) {
  const places = [...grouped(columns, (column) => data.groups[column.group])];
  const lines = places.slice(0, most).map(([group, own]) =>
    html("p", {},
      data.groups.length > 1 && html("strong", {}, `${text(group.title)}: `),
      own.map((column) => text(column.backends)).join(", ")));
  const hidden = places.length - most;
  return [lines, hidden > 0 && quiet(`and ${counted(hidden, "more group")}`)];
}

function contrastOf([here, there, pair], letters) {
  const { sides, settings } = data.pairs[pair];
  const letter = (hash) => (letters.has(hash) ? letterAt(letters.get(hash)) : "~");
  return html("div", { class: "contrast" },
    html("p", {}, html("strong", {}, `${letter(here)} → ${letter(there)} `), text(sides)),
    html("ul", { class: "settings" }, settings.map((setting) => html("li", {}, text(setting)))));
}

function detailsOf(row, scopeColumns, shownColumns) {
  const letters = lettersOf(scopeColumns, row.case);
  const facts = [
    ["Verdict", text(row.summary)],
    ["Cause", text(row.cause)],
    ["Evidence", text(row.evidence)],
    ["Goes with", text(row.goesWith)],
    ["Settings that differ", row.contrasts?.map((contrast) => contrastOf(contrast, letters))],
    ["Remedy", text(row.remedy)],
  ];
  const results = columnsByResult(shownColumns, row.case, letters).map(([result, columns]) =>
    html("li", { class: "result" },
      cellOf(result, letters),
      html("div", {}, placesOf(columns, kMostPlaces)),
      html("div", {},
        html("p", {}, text(result.title)),
        result.notes.map((note) => quiet(text(note))),
        result.rerun !== undefined && html("code", { class: "command" }, text(result.rerun)))));
  return html("div", { class: "split" },
    html("dl", {}, facts.filter(([, value]) => value).map(([name, value]) =>
      [html("dt", {}, name), html("dd", {}, value)])),
    html("ul", {}, results));
}
