// What every page's script starts from. Strings enter the page only as text nodes and attributes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
// The data holds each string once, and elsewhere its position.
const text = (position) => data.strings[position];
const withCommas = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${withCommas(count)} ${noun}${count === 1 ? "" : "s"}`;

// Attributes named on... are listeners. Children may be nested lists; false ones are left out.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const option = (value, label = value) => html("option", { value }, label);
const labelled = (label, control, kind = "") => html("label", { class: kind }, label, control);
const quiet = (words) => html("p", { class: "quiet" }, words);
const scrolling = (label, ...children) =>
  html("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": label }, children);

// Shows a long list a page at a time, so that the document stays small.
class Pager {
  constructor(noun, size, onTurn) {
    Object.assign(this, { noun, size, first: 0, total: 0 });
    this.status = html("span", { role: "status" });
    const turner = (label, step) => {
      const button = html("button", { "aria-label": `${label} ${noun}s` }, label);
      button.addEventListener("click", () => {
        if (!this.reaches(step)) return;
        this.first += step;
        onTurn();
      });
      return button;
    };
    this.previous = turner("Previous", -size);
    this.next = turner("Next", size);
    this.node = html("div", { class: "pager" }, this.previous, this.next, this.status);
  }

  reaches(step) {
    return this.first + step >= 0 && this.first + step < this.total;
  }

  pageOf(items) {
    const page = items.slice(this.first, this.first + this.size);
    this.total = items.length;
    const several = this.total > this.size;
    const range = `${withCommas(this.first + 1)} to ${withCommas(this.first + page.length)} of `;
    this.status.textContent = (several ? range : "") + counted(this.total, this.noun);
    // A button that is really disabled would drop the keyboard's focus.
    this.previous.setAttribute("aria-disabled", !this.reaches(-this.size));
    this.next.setAttribute("aria-disabled", !this.reaches(this.size));
    this.previous.hidden = this.next.hidden = !several;
    return page;
  }
}
