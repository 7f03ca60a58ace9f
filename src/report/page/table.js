// The table of operators or steps. Only the rows in sight exist, so its length costs nothing.

const ROW_HEIGHT = 24;

// Each has a `key` to sort by and a `cell` to show.
function tableColumns({ model, showsSteps }, mostMs) {
  const number = (item) => (showsSteps || item instanceof Operator ? item.index : null);
  const name = (item) => item instanceof Step ? item.title
    : [item.type, faint(item.guests.length > 0 ? ` +${item.guests.length} fused` : "")];
  const note = (item) => (showsSteps ? item.kernel : item.reason);
  const backend = (item) => [dot(item.backend), item.backend];
  const time = (item) =>
    item.ms === null ? faint(item.timeText) : meter(item.timeText, item.ms / mostMs, item.backend);
  const share = (item) => (item.ms === null ? "" : inPercent(item.ms / (model.totalMs || 1)));
  return [
    { title: "#", isNumber: true, key: number, cell: (item) => faint(number(item) ?? "") },
    { title: showsSteps ? "Step" : "Operator", key: (item) => item.type, cell: name },
    { title: "Back end", key: (item) => item.backend, cell: backend },
    { title: "Time", isNumber: true, isCost: true, key: msOf, cell: time },
    { title: "Share", isNumber: true, isCost: true, key: msOf, cell: share },
    { title: showsSteps ? "Kernel" : "Why there", key: note, cell: (item) => faint(note(item)) },
  ];
}

class TableView {
  constructor(state) {
    this.state = state;
    this.box = byId("table");
    this.order = state.model.isTimed ? { column: 3, sign: -1 } : { column: 0, sign: 1 };
    this.box.addEventListener("scroll", () => this.#fill());
    this.box.addEventListener("keydown", (event) => {
      const distance = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!distance) return;
      event.preventDefault();
      this.advance(distance);
    });
    new ResizeObserver(() => this.#fill()).observe(this.box);
  }

  update() {
    const { model, showsSteps, matches } = this.state;
    // Steps of no operator, such as transfers, are listed either way, so that the shares add up.
    const all = showsSteps
      ? model.steps
      : [...model.operators, ...model.steps.filter((step) => step.operators.length === 0)];
    this.columns = tableColumns(this.state, most(all, msOf) || 1);
    this.items = this.#sorted(all.filter((item) => !matches || matches.has(item)));
    const ms = sum(this.items, msOf);
    const time = ms > 0 ? `, ${inTime(ms)}` : "";
    byId("count").textContent = matches ? `${this.items.length} of ${all.length}${time}` : "";
    byId("table-body").style.height = `${this.items.length * ROW_HEIGHT}px`;
    this.#head();
    this.#fill();
  }

  reveal() {
    const { subject, related } = this.state;
    const exact = this.items.indexOf(subject);
    const row = exact >= 0 ? exact : this.items.findIndex((item) => related.has(item));
    if (row < 0) return;
    const top = row * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.box;
    this.box.scrollTop = clamp(scrollTop, top + 3 * ROW_HEIGHT - clientHeight, top);
  }

  // Selects the next row, or the one before.
  advance(distance) {
    const { items } = this;
    const row = items.indexOf(this.state.subject);
    if (items.length === 0) return;
    this.state.select(items.at(row < 0 ? 0 : (row + distance) % items.length));
  }

  #sorted(items) {
    const { key } = this.columns[this.order.column];
    const keyed = items.map((item) => ({ item, key: key(item) ?? Infinity }));
    keyed.sort((a, b) => this.order.sign * ((a.key > b.key) - (a.key < b.key)));
    return keyed.map(({ item }) => item);
  }

  #sortBy(column) {
    const first = this.columns[column].isCost ? -1 : 1;
    this.order = { column, sign: column === this.order.column ? -this.order.sign : first };
    this.box.scrollTop = 0;
    this.update();
    byId("table-head").children[column].firstChild.focus();
  }

  #head() {
    const direction = this.order.sign > 0 ? "ascending" : "descending";
    byId("table-head").replaceChildren(...this.columns.map(({ title, isNumber }, i) =>
      element("div", {
        role: "columnheader",
        class: isNumber ? "number" : "",
        "aria-sort": i === this.order.column ? direction : "none",
      }, element("button", { onclick: () => this.#sortBy(i) }, title))));
  }

  #fill() {
    const first = Math.max(0, Math.floor(this.box.scrollTop / ROW_HEIGHT) - 10);
    const count = Math.ceil(this.box.clientHeight / ROW_HEIGHT) + 20;
    const shown = this.items.slice(first, first + count);
    byId("table-body").replaceChildren(...shown.map((item, i) => this.#row(item, first + i)));
  }

  #row(item, position) {
    const cells = this.columns.map(({ cell, isNumber }) =>
      element("div", { role: "gridcell", class: isNumber ? "number" : "" }, cell(item)));
    for (const cell of cells) cell.title = cell.textContent;
    const row = element("div", {
      role: "row",
      class: this.state.related.has(item) ? "row related" : "row",
      "aria-selected": item === this.state.subject,
      onclick: () => this.state.select(item, this),
    }, cells);
    row.style.top = `${position * ROW_HEIGHT}px`;
    return row;
  }
}
