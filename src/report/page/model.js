// Links the data of page_data.cpp into items: operators, steps, blocks and terminals. Every view
// shows the same items, which is what lets one selection serve them all.
//
// Only steps are timed. An operator has the time of the steps that it leads, and one that was fused
// into another's step has none of its own, so that the times add up.

const msOf = (item) => item.ms ?? 0;
const operandsOf = (item) => [...item.inputs, ...item.outputs];

class Item {
  ms = null;
  backend = "";
  inputs = [];
  outputs = [];

  get related() { return []; }
  get words() { return []; }
  get timeText() { return this.ms === null ? "" : inTime(this.ms); }
  get caption() { return this.outputs[0]?.type ?? ""; }

  matches(terms) {
    this.text ??= [this.title, this.backend, ...this.words, ...this.tensorWords]
      .join("\n").toLowerCase();
    return terms.every((term) =>
      /^#\d+$/.test(term) ? this.hasOperator(Number(term.slice(1))) : this.text.includes(term));
  }
  get tensorWords() { return operandsOf(this).flatMap(({ name, type }) => [name, type]); }
  hasOperator() { return false; }
}

class Operator extends Item {
  steps = [];
  graph = null;
  isPlanned = false;

  constructor(data) {
    super();
    Object.assign(this, data, { title: `${data.index} ${data.type}` });
  }

  get ownSteps() { return this.steps.filter((step) => step.operators[0] === this); }
  // The operator whose step computes this one too, if this one leads none.
  get host() { return this.ownSteps.length === 0 ? this.steps[0]?.operators[0] : undefined; }
  // The others that its steps compute.
  get guests() { return [...new Set(this.ownSteps.flatMap((step) => step.operators.slice(1)))]; }
  get related() { return this.steps.flatMap((step) => [step, ...step.related]); }
  get words() { return [this.reason, this.timeText, ...this.steps.map((step) => step.kernel)]; }
  get timeText() {
    if (this.ms !== null) return inTime(this.ms);
    if (this.host) return `fused in ${this.host.index}`;
    if (!this.backend) return "folded away";
    return this.steps.length === 0 ? "no step" : "";
  }
  hasOperator(index) { return index === this.index; }
}

class Step extends Item {
  blocks = [];

  constructor(data, plan, index, operators) {
    super();
    Object.assign(this, data, { plan, index, ms: plan.stepMs[index] ?? null });
    this.operators = data.operators.map((number) => operators.get(number));
    this.isTransfer = Boolean(data.is_transfer);
    this.title = this.operators.map((operator) => operator.title).join(" + ") || this.kernel;
    for (const operator of this.operators) operator.steps.push(this);
  }

  get related() { return [...this.operators, ...this.blocks]; }
  get words() { return [this.type, this.kernel, ...this.operators.map((each) => each.reason)]; }
  get reason() { return this.isTransfer ? `${this.caption} changes memory or layout` : ""; }
  hasOperator(index) { return this.operators.some((operator) => operator.index === index); }
}

class Block extends Item {
  constructor(data, arena, plan) {
    super();
    Object.assign(this, data, { arena, plan, first: data.steps[0], last: data.steps.at(-1) });
    this.steps = data.steps.map((index) => plan.steps[index]);
    this.isScratch = data.holds !== "tensors";
    this.outputs = data.tensors;
    this.backend = this.steps[0].backend;
    this.title = this.isScratch ? data.holds : data.tensors[0].name || "unnamed tensor";
    if (data.tensors.length > 1) this.title += ` and ${data.tensors.length - 1} more`;
    for (const step of this.steps) step.blocks.push(this);
  }

  get related() { return this.steps.flatMap((step) => [step, ...step.operators]); }
  hasOperator(index) { return this.steps.some((step) => step.hasOperator(index)); }
}

class Terminal extends Item {
  constructor(data) {
    super();
    this.role = data.terminal;
    this.outputs = [data.inputs[0] ?? data.outputs[0]];
    this.title = this.outputs[0].name || this.role;
  }

  get timeText() { return this.role; }
}

// What layout.js takes: nodes, each with its item and the nodes that it reads from.
function wire(nodesData, itemOf) {
  const nodes = nodesData.map((data, i) => ({
    item: data.terminal ? new Terminal(data) : itemOf(data, i),
  }));
  nodes.forEach((node, i) => { node.sources = nodesData[i].sources.map((j) => nodes[j]); });
  return nodes;
}

// Operators that only prepared constants would crowd the picture. The table still lists them.
function withoutConstants(nodes) {
  const hidden = new Set();
  for (const node of nodes) {
    const isFolded = node.item instanceof Operator && !node.item.backend;
    if (isFolded && node.sources.every((source) => hidden.has(source))) hidden.add(node);
  }
  const shown = nodes.filter((node) => !hidden.has(node));
  for (const node of shown) node.sources = node.sources.filter((source) => !hidden.has(source));
  return shown;
}

function readGraph(data, index, operators) {
  const graph = { index, title: `graph ${index}`, calls: data.calls };
  graph.nodes = withoutConstants(wire(data.nodes, (node) => {
    const operator = operators.get(node.operator);
    const { inputs, outputs } = node;
    if (!operator.graph) Object.assign(operator, { graph, inputs, outputs });
    return operator;
  }));
  return graph;
}

// A graph is known by its signatures, or by what calls it.
function nameGraphs(graphs, signatures, operators) {
  graphs[0].title = "main graph";
  for (const call of graphs.flatMap((graph) => graph.calls)) {
    call.callee = graphs[call.graph];
    const caller = operators.get(call.operator);
    call.callee.title = caller ? `${call.role} of ${caller.title}` : call.role;
  }
  for (const { key, graph } of signatures) graphs[graph].title = `signature '${key}'`;
}

function readArena(data, plan) {
  const arena = { space: data.space, bytes: data.bytes };
  arena.blocks = data.blocks.map((block) => new Block(block, arena, plan));
  const change = new Array(plan.steps.length + 1).fill(0);
  for (const { first, last, bytes } of arena.blocks) {
    change[first] += bytes;
    change[last + 1] -= bytes;
  }
  let alive = 0;
  arena.alive = plan.steps.map((_, step) => (alive += change[step]));
  arena.lowerBound = most(arena.alive, (bytes) => bytes);
  return arena;
}

function readPlan(data, index, operators) {
  const plan = { calls: data.calls, stepMs: data.step_ms };
  plan.nodes = wire(data.plan.nodes, (node, i) => new Step(node, plan, i, operators));
  plan.steps = plan.nodes.map((node) => node.item).filter((item) => item instanceof Step);
  plan.arenas = data.plan.arenas.map((arena) => readArena(arena, plan));
  plan.bytes = sum(plan.arenas, (arena) => arena.bytes);
  const numbers = data.plan.operators;
  for (const number of numbers) operators.get(number).isPlanned = true;
  const [first, last] = [numbers[0] ?? "none", numbers.at(-1)];
  const span = numbers.length > 1 ? `operators ${first} to ${last}` : `operator ${first}`;
  plan.title = `plan ${index + 1}: ${span}, ${inBytes(plan.bytes)}`;
  if (plan.calls > 1) plan.title += `, ${counted(plan.calls, "call")}`;
  return plan;
}

// A shape that only a run can tell, such as one after a loop, is taken from the run's steps.
function fillInShapes(graphs, steps) {
  const types = new Map();
  for (const { name, type } of steps.flatMap(operandsOf)) {
    types.set(name, name && (types.get(name) ?? type) === type ? type : "");  // empty if in doubt
  }
  const ran = graphs.filter(({ nodes }) => nodes.some((node) => node.item.isPlanned));
  for (const tensor of ran.flatMap(({ nodes }) => nodes).flatMap((node) => operandsOf(node.item))) {
    if (tensor.type.endsWith("[?]")) tensor.type = types.get(tensor.name) || tensor.type;
  }
}

function readModel(data) {
  const operators = new Map(data.operators.map((each) => [each.index, new Operator(each)]));
  const graphs = data.graphs.map((graph, i) => readGraph(graph, i, operators));
  const plans = data.plans.map((plan, i) => readPlan(plan, i, operators));
  const steps = plans.flatMap((plan) => plan.steps);
  const isTimed = data.run.runs > 0;
  nameGraphs(graphs, data.signatures, operators);
  for (const operator of operators.values()) {
    if (isTimed && operator.ownSteps.length > 0) operator.ms = sum(operator.ownSteps, msOf);
  }
  fillInShapes(graphs, steps);
  const totalMs = sum(steps, msOf);
  const mostBytes = most(plans, (plan) => plan.bytes);
  const largestPlan = plans.find((plan) => plan.bytes === mostBytes);
  const linked = { operators: [...operators.values()], graphs, plans, largestPlan, steps };
  return { ...data, ...linked, isTimed, totalMs };
}

// Groups of steps, the dearest first.
function timesBy(steps, nameOf) {
  const groups = new Map();
  for (const step of steps) {
    const name = nameOf(step);
    if (!groups.has(name)) groups.set(name, { name, steps: [], ms: 0 });
    groups.get(name).steps.push(step);
    groups.get(name).ms += msOf(step);
  }
  return [...groups.values()].sort((a, b) => b.ms - a.ms);
}
