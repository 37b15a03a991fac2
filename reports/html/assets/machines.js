// The groups of machines, and who is in each.

class Machines {
  constructor(parent) {
    this.pager = new Pager("group", 20, () => this.draw());
    this.list = html("div", { class: "entries" });
    parent.append(this.list, html("div", { class: "pagers" }, this.pager.node));
  }

  show({ groups }) {
    this.groups = groups;
    this.pager.first = 0;
    this.draw();
  }

  draw() {
    this.pager.node.hidden = this.groups.length <= this.pager.size;
    const line = (name, values) =>
      html("p", {}, html("span", { class: "quiet" }, `${name}: `), values.map(text).join("; "));
    this.list.replaceChildren(...this.pager.pageOf(this.groups).map((group) =>
      html("details", { class: "entry" },
        html("summary", {}, html("span", {},
          html("strong", {}, text(group.title)), " ",
          html("span", { class: "quiet" }, text(group.descriptions[0])))),
        html("div", { class: "body" },
          line(counted(group.names.length, "machine"), group.names),
          line("Label", group.labels),
          group.descriptions.length > 1 && line("Set-ups", group.descriptions),
          group.skips.map((skip) => quiet(text(skip)))))));
  }
}
