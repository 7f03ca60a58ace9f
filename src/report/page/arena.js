// The arena's pane: steps from left to right, a lane for each memory space with offsets upwards,
// and below them a bar for each step's time.

const AXIS_WIDTH = 70;
const LANE_HEADING = 22;
const TIMES_HEIGHT = 30;
const TICKS_HEIGHT = 18;

class ArenaView {
  constructor(state) {
    this.state = state;
    this.surface = new Surface(byId("arena"), this);
  }

  update() {
    if (this.plan !== this.state.plan) {
      this.plan = this.state.plan;
      this.#show(0, Infinity);
    }
    this.surface.repaint();
  }

  // Brings the selection into sight, and near enough to tell steps apart.
  reveal() {
    const step = this.plan?.steps.find((each) => this.state.related.has(each));
    if (!step) return;
    const span = Math.min(this.span, this.#width / 4);
    const isInSight = step.index >= this.first && step.index + 1 <= this.first + this.span;
    if (!isInSight || span < this.span) this.#show(step.index - span / 2, span);
  }

  pan(dx) {
    if (this.plan) this.#show(this.first - dx / this.#pitch, this.span);
  }

  zoom(factor, x) {
    if (!this.plan) return;
    const span = clamp(this.span / factor, 4, this.plan.steps.length);
    this.#show(this.#stepAt(x) - (span * (x - AXIS_WIDTH)) / this.#width, span);
  }

  itemAt(x, y) {
    if (!this.plan || x < AXIS_WIDTH) return undefined;
    if (y > this.#timesTop) return this.plan.steps[Math.floor(this.#stepAt(x))];
    const blocks = this.plan.arenas.flatMap((arena) => arena.blocks);
    const within = (slack) => blocks.find((block) => {
      const [left, top, width, height] = this.rectangleOf(block);
      return x >= left - slack && x <= left + width + slack &&
             y >= top - slack && y <= top + height + slack;
    });
    return within(0) ?? within(3);
  }

  click(x, y) { this.state.select(this.itemAt(x, y), this); }

  rectangleOf({ arena, first, last, offset, bytes }) {
    const top = this.#yOf(arena, offset + bytes);
    const height = Math.max(1, this.#yOf(arena, offset) - top);
    return [this.#xOf(first), top, Math.max(1, (last + 1 - first) * this.#pitch), height];
  }

  paint(context) {
    const { plan, surface } = this;
    if (!plan?.steps.length) return surface.explain(context, whyNoSteps(this.state.model));
    if (plan.arenas.length === 0) {
      surface.explain(context, "No arena: these steps use only their plan's inputs and outputs.");
    }
    for (const arena of plan.arenas) this.#paintAxis(context, arena);
    this.#paintTicks(context);
    context.beginPath();
    context.rect(AXIS_WIDTH, 0, this.#width, surface.height);
    context.clip();
    this.#paintSteps(context);
    for (const arena of plan.arenas) {
      this.#paintBlocks(context, arena);
      this.#paintBounds(context, arena);
    }
  }

  get #width() { return this.surface.width - AXIS_WIDTH - 12; }
  get #pitch() { return this.#width / this.span; }
  get #timesTop() { return this.surface.height - TICKS_HEIGHT - TIMES_HEIGHT; }
  #xOf(step) { return AXIS_WIDTH + (step - this.first) * this.#pitch; }
  #stepAt(x) { return this.first + (x - AXIS_WIDTH) / this.#pitch; }
  #isInSight(first, last) { return last + 1 >= this.first && first <= this.first + this.span; }

  #yOf(arena, offset) {
    const lane = (this.#timesTop - 6) / this.plan.arenas.length;
    const bottom = lane * (this.plan.arenas.indexOf(arena) + 1);
    return bottom - ((lane - LANE_HEADING) * offset) / arena.bytes;
  }

  #show(first, span) {
    const steps = this.plan?.steps.length ?? 0;
    this.span = Math.min(span, steps);
    this.first = clamp(first, 0, steps - this.span);
    this.surface.repaint();
  }

  #paintAxis(context, arena) {
    const { space, bytes, lowerBound, blocks } = arena;
    const [top, bottom] = [this.#yOf(arena, bytes), this.#yOf(arena, 0)];
    context.fillStyle = palette.get("raised");
    context.fillRect(AXIS_WIDTH, top, this.#width, bottom - top);
    setPen(context, 11, "faint", "right");
    context.fillText(inBytes(bytes), AXIS_WIDTH - 6, top + 4);
    context.fillText("0", AXIS_WIDTH - 6, bottom - 4);
    setPen(context, 12, "ink");
    const excess = bytes === lowerBound ? "at" : `${inPercent(bytes / lowerBound - 1)} over`;
    const heading = `${space} memory: ${counted(blocks.length, "block")}`;
    const verdict = `${excess} the lower bound of ${inBytes(lowerBound)}`;
    context.fillText(`${heading}, ${verdict}`, AXIS_WIDTH, top - 9);
  }

  #paintTicks(context) {
    const y = this.surface.height - TICKS_HEIGHT / 2;
    setPen(context, 11, "faint", "right");
    context.fillText("step", AXIS_WIDTH - 12, y);
    if (this.state.model.isTimed) context.fillText("time", AXIS_WIDTH - 12, y - 20);
    const wanted = Math.max(1, 50 / this.#pitch);
    const decade = 10 ** Math.floor(Math.log10(wanted));
    const gap = decade * [1, 2, 5, 10].find((multiple) => multiple * decade >= wanted);
    context.textAlign = "center";
    const end = this.first + this.span - 0.5;
    for (let step = Math.ceil(this.first / gap) * gap; step < end; step += gap) {
      context.fillText(step, this.#xOf(step + 0.5), y);
    }
  }

  #paintSteps(context) {
    const mostMs = most(this.plan.steps, msOf) || 1;
    const bottom = this.#timesTop + TIMES_HEIGHT;
    const width = Math.max(1, this.#pitch > 4 ? this.#pitch - 1 : this.#pitch);
    for (const step of this.plan.steps) {
      if (!this.#isInSight(step.index, step.index)) continue;
      const x = this.#xOf(step.index);
      if (this.state.related.has(step)) {
        Object.assign(context, { fillStyle: palette.get("ink"), globalAlpha: 0.13 });
        context.fillRect(x, LANE_HEADING, width, bottom - LANE_HEADING);
      }
      const height = 2 + ((TIMES_HEIGHT - 2) * msOf(step)) / mostMs;
      context.fillStyle = palette.get(step.backend);
      context.globalAlpha = this.state.isDimmed(step) ? 0.18 : step.isTransfer ? 0.5 : 1;
      context.fillRect(x, bottom - height, width, height);
    }
    context.globalAlpha = 1;
  }

  #paintBlocks(context, arena) {
    const shown = arena.blocks.filter((block) => this.#isInSight(block.first, block.last));
    context.strokeStyle = palette.get("pane");
    for (const block of shown) {
      const [x, y, width, height] = this.rectangleOf(block);
      const strength = this.state.isDimmed(block) ? 0.2 : 1;
      context.globalAlpha = strength * (this.state.related.has(block) ? 0.9 : 0.55);
      context.fillStyle = palette.get(block.isScratch ? "none" : block.backend);
      context.fillRect(x, y, width, height);
      context.globalAlpha = strength;
      if (width > 4 && height > 3) context.strokeRect(x, y, width, height);
      if (width < 60 || height < 14) continue;
      setPen(context, 11, "ink");
      context.fillText(clipped(context, block.title, width - 8), x + 4, y + height / 2);
    }
    Object.assign(context, { globalAlpha: 1, strokeStyle: palette.get("ink"), lineWidth: 1.5 });
    for (const block of shown) {
      if (this.state.related.has(block)) context.strokeRect(...this.rectangleOf(block));
    }
  }

  #paintBounds(context, arena) {
    Object.assign(context, { strokeStyle: palette.get("ink"), lineWidth: 1 });
    context.globalAlpha = clamp(this.#pitch / 8, 0.2, 0.5);
    context.beginPath();
    arena.alive.forEach((bytes, step) => {
      if (!this.#isInSight(step, step)) return;
      context.lineTo(this.#xOf(step), this.#yOf(arena, bytes));
      context.lineTo(this.#xOf(step + 1), this.#yOf(arena, bytes));
    });
    context.stroke();
    context.globalAlpha = 1;
    context.save();
    Object.assign(context, { strokeStyle: palette.get("bound"), lineWidth: 1.5 });
    context.setLineDash([6, 4]);
    context.beginPath();
    context.moveTo(AXIS_WIDTH, this.#yOf(arena, arena.lowerBound));
    context.lineTo(this.surface.width, this.#yOf(arena, arena.lowerBound));
    context.stroke();
    context.restore();
  }
}
