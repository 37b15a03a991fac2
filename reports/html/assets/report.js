// Puts the views of a report into their sections, and keeps them in step with the filters.

const filters = new Filters(update);
byId("cases").append(filters.form);
const matrix = new Matrix(byId("cases"));
const views = [matrix, new Errors(byId("errors"), openCase), new Machines(byId("machines"))];
if (data.training.length > 0) views.push(new Training(byId("training")));

function update() {
  const selection = filters.selection();
  for (const view of views) view.show(selection);
}

function openCase(id) {
  matrix.open(id);
  byId("cases").scrollIntoView();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-case]");
  if (!link) return;
  event.preventDefault();
  filters.narrowTo(link.dataset.case, link.dataset.library);
  update();
  openCase(link.dataset.case);
});

update();
