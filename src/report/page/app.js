// What the page shows and has selected, and the controls that change it. A view has update(), which
// follows the state, and reveal(), which brings the selection into sight.

class State {
  views = [];
  showsSteps = false;
  subject = undefined;   // the selected item
  related = new Set();   // it, and all that lights up with it
  matches = null;        // of the search, if there is one

  constructor(model) {
    this.model = model;
    this.graph = model.graphs[model.run.graph];
    this.plan = model.largestPlan;
  }

  // Whose nodes the graph's pane draws.
  get scope() { return this.showsSteps ? this.plan : this.graph; }
  isDimmed(item) { return this.matches?.has(item) === false && !this.related.has(item); }

  // The view that it was selected in, if any, stays where it is.
  select(item, origin = null) {
    this.subject = item;
    this.related = new Set(item ? [item, ...item.related] : []);
    const related = [...this.related];
    // Only the graph of steps has a node for a transfer.
    if (item instanceof Step && item.operators.length === 0) this.showsSteps = true;
    if (!this.graph.nodes.some((node) => this.related.has(node.item))) {
      this.graph = related.find((each) => each.graph)?.graph ?? this.graph;
    }
    this.plan = related.find((each) => each.plan)?.plan ?? this.plan;
    this.update();
    for (const view of this.views) if (view !== origin) view.reveal?.();
  }

  showSteps(showsSteps) {
    this.showsSteps = showsSteps;
    const { subject } = this;
    if (subject instanceof Operator && showsSteps) this.select(subject.steps[0] ?? subject);
    else if (subject instanceof Step && !showsSteps) this.select(subject.operators[0]);
    else this.select(subject instanceof Terminal ? undefined : subject);
  }

  showGraph(graph) { Object.assign(this, { graph, showsSteps: false }).select(undefined); }
  showPlan(plan) { Object.assign(this, { plan }).select(undefined); }

  search(query) {
    const { operators, graphs, plans } = this.model;
    const terms = query.toLowerCase().split(/\s+/).filter(Boolean);
    const items = [
      ...operators,
      ...[...graphs, ...plans].flatMap(({ nodes }) => nodes.map((node) => node.item)),
      ...plans.flatMap((plan) => plan.arenas).flatMap((arena) => arena.blocks),
    ];
    this.matches = terms.length > 0 ? new Set(items.filter((item) => item.matches(terms))) : null;
    // What a step that was found writes is found with it.
    for (const block of items.filter((item) => item instanceof Block)) {
      if (this.matches?.has(block.steps[0])) this.matches.add(block);
    }
    if (byId("search").value !== query) byId("search").value = query;
    byId("table").scrollTop = 0;
    this.update();
  }

  update() { for (const view of this.views) view.update(); }
}

class Controls {
  constructor(state, graph, table) {
    this.state = state;
    this.#offer("graphs", state.model.graphs, (chosen) => state.showGraph(chosen));
    this.#offer("plans", state.model.plans, (chosen) => state.showPlan(chosen));
    byId("show-operators").onclick = () => state.showSteps(false);
    byId("show-steps").onclick = () => state.showSteps(true);
    byId("theme").onclick = () => this.setTheme(!this.isDark);
    byId("search").oninput = (event) => state.search(event.target.value);
    const inSearch = {
      Enter: (event) => table.advance(event.shiftKey ? -1 : 1),
      Escape: () => state.search(""),
    };
    const elsewhere = {
      "/": () => byId("search").select(),
      f: () => graph.fit(),
      Escape: () => state.select(undefined),
    };
    addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const keys = event.target === byId("search") ? inSearch : elsewhere;
      if (!Object.hasOwn(keys, event.key)) return;
      event.preventDefault();
      keys[event.key](event);
    });
  }

  update() {
    const { model, showsSteps, graph, plan } = this.state;
    byId("show-operators").setAttribute("aria-pressed", !showsSteps);
    byId("show-steps").setAttribute("aria-pressed", showsSteps);
    byId("graphs").hidden = showsSteps || model.graphs.length < 2;
    byId("graphs").selectedIndex = model.graphs.indexOf(graph);
    byId("plans").hidden = model.plans.length < 2;
    byId("plans").selectedIndex = model.plans.indexOf(plan);
  }

  setTheme(isDark) {
    this.isDark = isDark;
    document.documentElement.classList.toggle("dark", isDark);
    palette.known.clear();
    this.state.update();
  }

  #offer(id, choices, choose) {
    for (const { title } of choices) byId(id).append(element("option", {}, title));
    byId(id).onchange = (event) => choose(choices[event.target.selectedIndex]);
  }
}

function start() {
  const state = new State(readModel(JSON.parse(byId("data").textContent)));
  showSummary(state);
  const [graph, arena, table] = [new GraphView(state), new ArenaView(state), new TableView(state)];
  const controls = new Controls(state, graph, table);
  state.views = [controls, graph, arena, table, new DetailsView(state)];
  const darkness = matchMedia("(prefers-color-scheme: dark)");
  darkness.onchange = () => controls.setTheme(darkness.matches);
  controls.setTheme(darkness.matches);
  return { state, graph, arena, table };
}

const app = start();
