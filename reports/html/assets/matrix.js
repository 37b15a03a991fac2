// Cases against groups of machines with equal bits.

// In pixels. Backends' names are written level where there is room, and else upright.
const kLabelsWidth = 620;
const kLevelWidth = 55;

class Matrix {
  constructor(parent) {
    this.rowPager = new Pager("case", 25, () => this.draw());
    this.columnPager = new Pager("column", 48, () => this.draw());
    this.table = html("table", { class: "matrix" });
    this.nothing = html("p", { class: "lead" });
    const legend = data.legend.map(([mark, kind, meaning]) =>
      html("li", {}, html("span", { class: `cell ${kind}` }, mark), meaning));
    parent.append(
      scrolling("Cases", this.table),
      this.nothing,
      html("div", { class: "pagers" }, this.rowPager.node, this.columnPager.node),
      html("ul", { class: "legend" }, legend));
  }

  show(selection) {
    this.selection = selection;
    this.scopeColumns = columnsOf(selection.scope);
    this.rowPager.first = this.columnPager.first = 0;
    this.draw();
  }

  draw() {
    const columns = this.columnPager.pageOf(this.selection.columns);
    const rows = this.rowPager.pageOf(columns.length > 0 ? this.selection.rows : []);
    const groups = [...grouped(columns, (column) => data.groups[column.group])];
    const firsts = new Set(groups.map(([, own]) => own[0]));
    const edge = (column) => (firsts.has(column) ? "first" : "");
    this.columnPager.node.hidden = columns.length === this.selection.columns.length;
    this.table.hidden = rows.length === 0;
    this.nothing.hidden = rows.length > 0;
    const room = (this.table.parentNode.clientWidth - kLabelsWidth) / columns.length;
    const roomy = room >= kLevelWidth;
    const width = Math.min(Math.max(0.8 * room, kLevelWidth), 2 * kLevelWidth);
    this.table.style.setProperty("--level-width", `${width}px`);
    const parts = (column) =>
      text(column.title).split(roomy ? "/" : undefined).map((part) => html("span", {}, part));
    this.nothing.textContent = `No ${columns.length > 0 ? "case" : "machine"} matches the filters.`;
    this.table.replaceChildren(
      html("thead", {},
        html("tr", {},
          html("th", { rowspan: 2, scope: "col", class: "name" }, "Case"),
          html("th", { rowspan: 2, scope: "col" }, "Verdict"),
          groups.map(([group, own]) => this.groupHeading(group, own.length))),
        html("tr", {}, columns.map((column) =>
          html("th", {
            scope: "col",
            class: `${roomy ? "level" : "upright"} ${edge(column)}`,
            title: text(column.backends),
          }, parts(column))))),
      html("tbody", {}, rows.map((row) => this.rowOf(row, columns, edge))));
  }

  groupHeading(group, colspan) {
    const title = [group.title, ...group.descriptions].map(text).join("\n");
    return html("th", { colspan, scope: "colgroup", class: "group first", title },
      html("strong", {}, text(group.title)), html("span", {}, text(group.subtitle)));
  }

  rowOf(row, columns, edge) {
    const letters = lettersOf(this.scopeColumns, row.case);
    const parts = text(data.cases[row.case].id).split(/(?<=[/,])/);
    const opener = html("button", { class: "opener", "aria-expanded": false },
      html("code", {}, parts.map((part) => [part, html("wbr", {})])));
    const line = html("tr", {},
      html("th", { scope: "row", class: "name" }, opener),
      html("td", { class: `ruling ${text(row.tone)}` }, text(row.title)),
      columns.map((column) =>
        html("td", { class: `bits ${edge(column)}` },
          cellOf(resultAt(column, row.case), letters))));
    line.addEventListener("click", () => {
      const open = line.classList.toggle("open");
      opener.setAttribute("aria-expanded", open);
      if (!open) return line.nextSibling.remove();
      line.after(html("tr", { class: "open" },
        html("td", { colspan: columns.length + 2, class: "details" },
          detailsOf(row, this.scopeColumns, this.selection.columns))));
    });
    return line;
  }

  // Opens the case among the selected rows, and moves the keyboard's focus to it.
  open(id) {
    const at = this.selection.rows.findIndex((row) => text(data.cases[row.case].id) === id);
    if (at < 0) return;
    this.rowPager.first = at - (at % this.rowPager.size);
    this.draw();
    const opener = this.table.querySelectorAll(".opener")[at - this.rowPager.first];
    opener.click();
    opener.focus({ preventScroll: true });
  }
}
