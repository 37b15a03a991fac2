// The filters, and the rows and columns that pass them.

// A column has one character for each case: a position among the case's results, or a space.
function resultAt(column, position) {
  const code = text(column.cells).charCodeAt(position) - "0".charCodeAt(0);
  return data.cases[position].results[code];
}

const columnsOf = (scope) =>
  data.columns.filter((column) => scope.library === undefined || column.library === scope.library);

class Filters {
  constructor(onChange) {
    const distinct = (items, field) => [...new Set(items.map((item) => text(item[field])))];
    const menu = (name, ...options) => html("select", { name }, options);
    const all = () => option("", "All");
    const suites = [...grouped(data.cases, (c) => text(c.suite))].map(([suite, cases]) =>
      html("optgroup", { label: suite },
        option(`suite ${suite}`, `all of ${suite}`),
        distinct(cases, "operation").map((name) => option(`operation ${name}`, name))));
    const verdicts = distinct(data.scopes.flatMap((scope) => scope.rows), "heading");
    const formats = distinct(data.cases, "format").filter(Boolean);
    const libraries = data.scopes.map((scope, i) => option(i, text(scope.name)));
    const search = (name, placeholder) => html("input", { type: "search", name, placeholder });
    this.form = html("form", { class: "controls", role: "search", autocomplete: "off" },
      labelled("Search", search("words", "case, cause or remedy"), "wide"),
      labelled("Operation", menu("operation", all(), suites)),
      labelled("Format", menu("format", all(), formats.map((format) => option(format)))),
      labelled("Verdict", menu("verdict", all(), verdicts.map((verdict) => option(verdict)))),
      labelled("Library", menu("library", libraries)),
      labelled("Machine or label", search("machine", "one, or several with commas"), "wide"),
      html("label", { class: "tick" },
        html("input", { type: "checkbox", name: "splits" }), "Only splits"));
    this.fields = this.form.elements;
    this.fields.library.options[data.firstScope].defaultSelected = true;
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", onChange);
  }

  // Leaves only cases with that name, in the named library or else in all.
  narrowTo(id, library) {
    this.form.reset();
    this.fields.words.value = id;
    const named = data.scopes.findIndex((scope) => text(scope.library) === library);
    this.fields.library.value = Math.max(named, 0);
  }

  passes(row, words) {
    const { operation, format, verdict, splits } = this.fields;
    const c = data.cases[row.case];
    const kinds = ["", `suite ${text(c.suite)}`, `operation ${text(c.operation)}`];
    if (!kinds.includes(operation.value) || (splits.checked && !row.split)) return false;
    if (!["", text(c.format)].includes(format.value)) return false;
    if (!["", text(row.heading)].includes(verdict.value)) return false;
    const about = [c.id, row.title, row.cause, row.remedy].map(text).join("\n").toLowerCase();
    return words.every((word) => about.includes(word));
  }

  selection() {
    const scope = data.scopes[this.fields.library.value];
    const words = this.fields.words.value.toLowerCase().split(/[\s*]+/);
    const typed = this.fields.machine.value.toLowerCase();
    // A hardware class has commas of its own, so a whole label comes before its parts.
    const isLabel = data.groups.some((g) => g.labels.some((l) => text(l).toLowerCase() === typed));
    const wanted = isLabel ? [typed] : typed.split(",").map((part) => part.trim()).filter(Boolean);
    const isWanted = (name) => wanted.some((part) => text(name).toLowerCase().includes(part));
    const groups = new Set(data.groups.filter((group) =>
      wanted.length === 0 || group.names.some(isWanted) || group.labels.some(isWanted)));
    return {
      scope,
      groups: [...groups],
      rows: scope.rows.filter((row) => this.passes(row, words)),
      columns: columnsOf(scope).filter((column) => groups.has(data.groups[column.group])),
    };
  }
}
