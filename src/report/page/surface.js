// A canvas that is sharp on any screen, repaints at most once a frame, and turns the pointer into
// calls to its view: paint(context), pan(dx, dy, x, y), and optionally zoom(factor, x, y),
// itemAt(x, y) and click(x, y).

// The style sheet's colours, by the names of its variables.
const palette = {
  known: new Map(),
  get(name) {
    if (!this.known.has(name)) {
      const style = getComputedStyle(document.documentElement);
      this.known.set(name, style.getPropertyValue(`--${name}`) || style.getPropertyValue("--none"));
    }
    return this.known.get(name);
  },
};

function setPen(context, size, colour, textAlign = "left", weight = 400) {
  const font = `${weight} ${size}px system-ui, sans-serif`;
  Object.assign(context, { font, textAlign, fillStyle: palette.get(colour) });
}

// With an ellipsis, if it is wider than `width` in the present font.
function clipped(context, text, width) {
  let shown = text.slice(0, Math.max(0, Math.floor(width / 3)));
  if (shown === text && context.measureText(text).width <= width) return text;
  shown = shown.slice(0, Math.ceil((shown.length * width) / context.measureText(shown).width));
  while (shown && context.measureText(`${shown}…`).width > width) shown = shown.slice(0, -1);
  return `${shown}…`;
}

function showTooltip(item, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !item;
  if (!item) return;
  const facts = item instanceof Block
    ? [inBytes(item.bytes), item.caption, `steps ${item.first} to ${item.last}`]
    : [item.backend, item.kernel, item.timeText, item.caption];
  const notes = [facts.filter(Boolean).join(" · "), item.reason ?? ""];
  tooltip.replaceChildren(element("b", {}, item.title), ...notes.map((note) => faint(note)));
  const { offsetWidth, offsetHeight } = tooltip;
  tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - offsetWidth - 8)}px`;
  tooltip.style.top = `${Math.min(event.clientY + 16, innerHeight - offsetHeight - 8)}px`;
}

class Surface {
  #pointers = new Map();  // those that are down, with their latest positions
  #travel = 0;
  #isStale = false;

  constructor(canvas, view) {
    this.canvas = canvas;
    this.view = view;
    new ResizeObserver(() => this.repaint()).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#release(event));
    canvas.addEventListener("pointercancel", () => this.#pointers.clear());
    canvas.addEventListener("pointerleave", () => showTooltip(null));
    if (!view.zoom) return;
    canvas.addEventListener("wheel", (event) => this.#turn(event), { passive: false });
  }

  get width() { return this.canvas.clientWidth; }
  get height() { return this.canvas.clientHeight; }

  repaint() {
    if (this.#isStale) return;
    this.#isStale = true;
    requestAnimationFrame(() => {
      this.#isStale = false;
      this.canvas.width = Math.round(this.width * devicePixelRatio);
      this.canvas.height = Math.round(this.height * devicePixelRatio);
      const context = this.canvas.getContext("2d");
      context.scale(devicePixelRatio, devicePixelRatio);
      context.textBaseline = "middle";
      if (this.width > 0 && this.height > 0) this.view.paint(context);
    });
  }

  // Says why there is nothing to draw.
  explain(context, text) {
    setPen(context, 13, "faint", "center");
    context.fillText(text, this.width / 2, this.height / 2, this.width - 20);
  }

  #press(event) {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    if (this.#pointers.size === 0) this.#travel = 0;
    this.#pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });
  }

  #move(event) {
    const { offsetX: x, offsetY: y } = event;
    const last = this.#pointers.get(event.pointerId);
    const item = last ? null : this.view.itemAt?.(x, y);
    this.canvas.style.cursor = last ? "grabbing" : item ? "pointer" : "grab";
    showTooltip(item, event);
    if (!last) return;
    this.#travel += Math.hypot(x - last.x, y - last.y);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== last);
    if (other) {
      const before = Math.hypot(last.x - other.x, last.y - other.y);
      const now = Math.hypot(x - other.x, y - other.y);
      if (before > 0) this.view.zoom?.(now / before, other.x, other.y);
    } else {
      this.view.pan(x - last.x, y - last.y, x, y);
    }
    Object.assign(last, { x, y });
  }

  #release(event) {
    const wasDown = this.#pointers.delete(event.pointerId);
    if (wasDown && this.#travel < 5) this.view.click?.(event.offsetX, event.offsetY);
  }

  #turn(event) {
    event.preventDefault();
    showTooltip(null);
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    // A pinch on a touchpad arrives as small turns with the control key.
    const factor = Math.exp(-clamp(pixels * (event.ctrlKey ? 5 : 1), -150, 150) / 500);
    this.view.zoom(factor, event.offsetX, event.offsetY);
    this.view.pan(-event.deltaX, 0);
  }
}
