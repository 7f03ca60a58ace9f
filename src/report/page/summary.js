// The header: the main figures, the time by back end, and what to know before trusting them.

const whyNoSteps = (model) => model.isTimed
  ? "The run needed no steps."
  : "Steps and memory depend on the inputs, and the model did not run.";

function mainFigures(model) {
  const { run, plans, largestPlan: largest, steps, isTimed } = model;
  const bound = largest && sum(largest.arenas, (arena) => arena.lowerBound);
  return [
    ["One run", isTimed && inTime(run.median_ms), `The median of ${counted(run.runs, "run")}`],
    ["Sum of steps", isTimed && inTime(model.totalMs), "Each step timed alone, with a wait for it"],
    ["Predicted", model.predicted_ms !== null && inTime(model.predicted_ms), "By the scheduler"],
    ["Steps", largest && inDigits(steps.length), "After fusion, with transfers"],
    ["Transfers", largest && inDigits(steps.filter((step) => step.isTransfer).length), ""],
    [plans.length > 1 ? "Largest arena" : "Arena", largest && inBytes(largest.bytes), ""],
    ["Lower bound", largest && inBytes(bound), "The most bytes alive at any one step"],
    ["Packed weights", inBytes(model.packed_weight_bytes), ""],
  ].filter(([, value]) => value);
}

function backendSplit(state) {
  const { steps, operators, totalMs } = state.model;
  const groups = timesBy(steps, (step) => (step.isTransfer ? "transfer" : step.backend));
  for (const name of new Set(operators.map((operator) => operator.backend))) {
    if (name && !groups.some((group) => group.name === name)) groups.push({ name, ms: 0 });
  }
  const keys = groups.map(({ name, ms }) => link(() => state.search(name),
    dot(name), name, faint(ms > 0 ? ` ${inPercent(ms / totalMs)}` : "")));
  const shares = groups.filter(({ ms }) => ms > 0).map(({ name, ms }) => {
    const share = element("i", { "--colour": colourOf(name), title: `${name}: ${inTime(ms)}` });
    share.style.flex = (100 * ms) / totalMs;
    return share;
  });
  return [...keys, element("div", { class: "shares" }, shares)];
}

function caveats(model) {
  const { run, plans, signatures, totalMs } = model;
  const quoted = (names) => someOf(names.map((name) => `'${name}'`));
  const open = run.inputs.filter((input) => input.is_open)
    .map(({ name, type }) => `'${name}' ${type}`);
  const idle = signatures.filter(({ graph }) => graph !== run.graph).map(({ key }) => key);
  return [
    idle.length > 0 &&
      `Only the ${model.graphs[run.graph].title} was run. ` +
      `--signature chooses another: ${quoted(idle)}.`,
    open.length > 0 && run.given_inputs === 0 &&
      `Shapes follow the inputs, which here are ${someOf(open)}. --input gives others.`,
    plans.length > 1 &&
      `Control flow or computed shapes cut the run into ${plans.length} plans. A step's time is ` +
      "that of all its calls; what the runtime does between plans is in no step.",
    plans.length > 0 && model.executor !== "linear" &&
      `The ${model.executor} executor may run steps in another order than the one drawn, so ` +
      "blocks that seem apart in time may be unable to share memory.",
    model.isTimed && totalMs > 1.25 * run.median_ms &&
      "The steps add up to more than a run takes: each was timed alone, with a wait for it.",
    plans.length === 1 && totalMs < 0.7 * run.median_ms && run.median_ms > 0.1 &&
      "The steps add up to much less than a run takes. Other work on the machine can cause that.",
  ].filter(Boolean);
}

function showSummary(state) {
  const { model } = state;
  const { run } = model;
  const inputs = run.given_inputs === 0 ? "random"
    : run.given_inputs < run.inputs.length ? "given and random" : "the given";
  document.title = `${model.name} · plait inspect`;
  byId("name").textContent = model.name;
  byId("subtitle").textContent = [
    model.format, counted(model.operators.length, "operator"), counted(model.threads, "thread"),
    `${model.executor} executor`, model.isTimed ? `timed on ${inputs} inputs` : "not timed",
  ].join(" · ");
  byId("figures").replaceChildren(...mainFigures(model).map(([name, value, title]) =>
    element("div", { title }, element("dt", {}, name), element("dd", {}, value))));
  byId("split").replaceChildren(...backendSplit(state));
  if (run.failure) {
    const text = "There are no times, since a run on random inputs failed (see --input): ";
    byId("notes").append(element("li", { class: "warning" }, text, run.failure));
  }
  byId("notes").append(...caveats(model).map((text) => element("li", {}, text)));
}
