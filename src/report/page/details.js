// All that is known of the selected item; without one, where the time goes by type.

const MOST_LISTED = 40;

function lines(items, line) {
  const rest = items.length - MOST_LISTED;
  const shown = items.slice(0, MOST_LISTED).map((item) => element("div", {}, line(item)));
  return rest > 0 ? [...shown, faint(`and ${rest} more`)] : shown;
}

function tensorLine({ name, type, constant_bytes: bytes }) {
  const note = bytes === undefined ? "" : ` (constant, ${inBytes(bytes)})`;
  return [`${type} `, element("bdi", { class: "faint" }, name), faint(note)];
}

class DetailsView {
  constructor(state) { this.state = state; }

  update() {
    const { subject } = this.state;
    byId("details").replaceChildren(...(subject ? this.#describe(subject) : this.#overview()));
  }

  reveal() { byId("details").scrollTop = 0; }

  #describe(item) {
    const facts = item instanceof Operator ? this.#operatorFacts(item)
      : item instanceof Step ? this.#stepFacts(item)
      : item instanceof Block ? this.#blockFacts(item)
      : { Tensor: lines(item.outputs, tensorLine) };
    const rows = Object.entries(facts)
      .filter(([, value]) => value.length > 0)
      .flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
    return [element("h2", {}, item.title), element("dl", {}, rows)];
  }

  #linkTo(item, text = item.title) { return link(() => this.state.select(item), text); }

  #time({ ms }) {
    if (ms === null) return "";
    return `${inTime(ms)}, ${inPercent(ms / (this.state.model.totalMs || 1))} of all steps`;
  }

  #backend({ backend }) {
    const device = this.state.model.backends.find(({ name }) => name === backend)?.device;
    return backend ? [dot(backend), `${backend} `, faint(device)] : "none: it was folded away";
  }

  #operands({ inputs, outputs }) {
    return { Inputs: lines(inputs, tensorLine), Outputs: lines(outputs, tensorLine) };
  }

  #operatorTime(operator) {
    const { ms, host, guests, steps, backend, isPlanned } = operator;
    if (host) return ["None of its own: it is computed in the step of ", this.#linkTo(host)];
    if (ms !== null) {
      const fused = someOf(guests.map((guest) => guest.title));
      return this.#time(operator) + (fused ? `, together with ${fused}` : "");
    }
    if (steps.length > 0 || !backend) return "";
    return isPlanned
      ? "None: it needs no step, since its result is already in place"
      : "Not measured: the runtime does it between steps, or the run did not reach it";
  }

  #operatorFacts(operator) {
    const calls = operator.graph?.calls.filter((call) => call.operator === operator.index) ?? [];
    const callLine = ({ role, callee }) => {
      const ms = sum(callee.nodes, (node) => (node.item.graph === callee ? msOf(node.item) : 0));
      return [link(() => this.state.showGraph(callee), role),
              faint(ms > 0 ? ` ${inTime(ms)}` : "")];
    };
    return {
      "Back end": this.#backend(operator),
      "Why there": operator.reason,
      Time: this.#operatorTime(operator),
      Calls: lines(calls, callLine),
      "Runs as": lines(operator.steps, (step) =>
        [this.#linkTo(step, `step ${step.index}`),
         ` ${step.kernel} on ${step.backend} `, faint(step.timeText)]),
      ...this.#operands(operator),
    };
  }

  #stepFacts(step) {
    const { plan, ms, multiply_adds: work } = step;
    const rate = ms > 0 && plan.calls === 1 ? `, ${inDigits(work / ms / 1e6)} G a second` : "";
    return {
      "Back end": this.#backend(step),
      Kernel: step.kernel,
      Why: step.reason,
      Time: this.#time(step) + (plan.calls > 1 ? `, over ${counted(plan.calls, "call")}` : ""),
      Work: work > 0 ? counted(work, "multiply-add") + rate : "",
      Computes: lines(step.operators, (each) => [this.#linkTo(each), faint(` ${each.reason}`)]),
      Memory: lines(step.blocks, (block) =>
        [this.#linkTo(block, inBytes(block.bytes)), faint(` ${block.title}`)]),
      ...this.#operands(step),
    };
  }

  #blockFacts(block) {
    return {
      Place: `${block.arena.space} memory, at offset ${inDigits(block.offset)}`,
      Size: counted(block.bytes, "byte"),
      Alive: `from step ${block.first} to step ${block.last}`,
      Holds: lines(block.tensors, tensorLine),
      "Used by": lines(block.steps, (step) => [`step ${step.index} `, this.#linkTo(step)]),
    };
  }

  #overview() {
    const { model } = this.state;
    const advice = element("p", {}, faint("Select an operator, a step or a block to see more."));
    if (model.totalMs === 0) return [advice];
    const types = timesBy(model.steps, (step) => step.type);
    const cells = types.flatMap(({ name, steps, ms }) => [
      link(() => this.state.search(name), name),
      element("span", { class: "number faint" }, counted(steps.length, "step")),
      element("span", { class: "number" }, meter(inTime(ms), ms / types[0].ms, steps[0].backend)),
      element("span", { class: "number" }, inPercent(ms / model.totalMs)),
    ]);
    return [element("h2", {}, "Time by type of step"),
            element("div", { class: "types" }, cells), advice];
  }
}
