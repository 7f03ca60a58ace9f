// Draws the part of a layout that a camera sees. From far away a node is only a patch of its back
// end's colour, the stronger the more time it takes.

const READABLE_SCALE = 0.4;

class Painter {
  // A point of the layout is at (point - camera) * camera.scale on the canvas.
  constructor(context, layout, camera, { width, height }) {
    Object.assign(this, { context, layout, scale: camera.scale });
    this.left = camera.x - NODE_WIDTH;
    this.top = camera.y - LAYER_PITCH;
    this.right = camera.x + width / camera.scale + NODE_WIDTH;
    this.bottom = camera.y + height / camera.scale + LAYER_PITCH;
    this.mostMs = most(layout.cells, (cell) => msOf(cell.item)) || 1;
    context.scale(camera.scale, camera.scale);
    context.translate(-camera.x, -camera.y);
  }

  links(links, colour, pixels) {
    const { context } = this;
    context.strokeStyle = context.fillStyle = palette.get(colour);
    context.lineWidth = pixels * Math.max(1, 0.6 / this.scale);
    for (const each of links) {
      if (!this.#sees(each.from, each.to)) continue;
      context.globalAlpha = each.detour && colour === "edge" ? 0.45 : 1;
      context.beginPath();
      this.#trace(each);
      context.stroke();
      context.globalAlpha = 1;
      if (each.to.item && this.scale >= READABLE_SCALE) this.#arrowhead(each.to);
    }
  }

  nodes(state) {
    for (const cell of this.layout.cells) {
      if (!this.#sees(cell, cell)) continue;
      const strength = state.isDimmed(cell.item) ? 0.28 : 1;
      if (this.scale >= READABLE_SCALE) this.#card(cell, strength);
      else this.#patch(cell, strength, state.matches?.has(cell.item));
    }
    for (const cell of this.layout.cells) {
      if (state.related.has(cell.item)) this.#ring(cell, cell.item === state.subject);
    }
  }

  #sees(a, b) {
    return Math.max(a.x, b.x) > this.left && Math.min(a.x, b.x) < this.right &&
           Math.max(a.y, b.y) > this.top && Math.min(a.y, b.y) < this.bottom;
  }

  #trace({ from, to, detour }) {
    const { context } = this;
    const [start, end] = [from.y + NODE_HEIGHT / 2, to.y - NODE_HEIGHT / 2];
    context.moveTo(from.x, start);
    if (detour) {
      const { below, x, above } = detour;
      context.arcTo(from.x, below, x, below, 8);
      context.arcTo(x, below, x, above, 8);
      context.arcTo(x, above, to.x, above, 8);
      context.arcTo(to.x, above, to.x, end, 8);
      context.lineTo(to.x, end);
    } else if (Math.abs(to.x - from.x) < 1) {
      context.lineTo(to.x, end);
    } else {
      context.bezierCurveTo(from.x, start + 14, to.x, end - 20, to.x, end - 4);
    }
    if (!to.item) context.lineTo(to.x, to.y + NODE_HEIGHT / 2);
  }

  #arrowhead({ x, y }) {
    const { context } = this;
    const tip = y - NODE_HEIGHT / 2;
    context.beginPath();
    context.moveTo(x, tip);
    context.lineTo(x - 3.5, tip - 6);
    context.lineTo(x + 3.5, tip - 6);
    context.fill();
  }

  #outline({ x, y, item }, grown = 0) {
    const isRound = item instanceof Terminal || item.isTransfer;
    this.context.beginPath();
    this.context.roundRect(x - NODE_WIDTH / 2 - grown, y - NODE_HEIGHT / 2 - grown,
      NODE_WIDTH + 2 * grown, NODE_HEIGHT + 2 * grown, (isRound ? 15 : 5) + grown);
  }

  #patch({ x, y, item }, strength, isFound) {
    const { context } = this;
    context.fillStyle = palette.get(item.backend || "none");
    context.globalAlpha = isFound ? 1 : strength * (0.3 + 0.7 * msOf(item) / this.mostMs);
    context.fillRect(x - NODE_WIDTH / 2, y - NODE_HEIGHT / 2, NODE_WIDTH, NODE_HEIGHT);
    context.globalAlpha = 1;
  }

  // The darker part of a card is its time, against the longest in the graph.
  #card(cell, strength) {
    const { context } = this;
    const { item } = cell;
    const hasNoStep = item instanceof Operator && item.ownSteps.length === 0;
    context.save();
    context.fillStyle = context.strokeStyle = palette.get(item.backend || "none");
    this.#outline(cell);
    context.globalAlpha = strength;
    context.lineWidth = 1.2;
    context.setLineDash(hasNoStep ? [4, 3] : []);
    context.stroke();
    context.globalAlpha = strength * (hasNoStep ? 0.04 : 0.11);
    context.fill();
    context.clip();
    context.globalAlpha = strength * 0.27;
    context.fillRect(cell.x - NODE_WIDTH / 2, cell.y - NODE_HEIGHT / 2,
      (NODE_WIDTH * msOf(item)) / this.mostMs, NODE_HEIGHT);
    context.globalAlpha = strength;
    this.#labels(cell);
    context.restore();
  }

  #labels({ x, y, item }) {
    const { context } = this;
    const width = NODE_WIDTH - 18;
    setPen(context, 13, "ink", "left", 600);
    context.fillText(clipped(context, item.title, width), x - width / 2, y - 8);
    setPen(context, 11, "ink", "right");
    context.fillText(item.timeText, x + width / 2, y + 10);
    const room = width - context.measureText(item.timeText).width - 6;
    setPen(context, 11, "faint");
    const caption = item.caption.replaceAll(", ", ",");
    context.fillText(clipped(context, caption, room), x - width / 2, y + 10);
  }

  #ring(cell, isSubject) {
    const { context } = this;
    context.strokeStyle = palette.get("ink");
    context.lineWidth = (isSubject ? 2.2 : 1) / Math.min(1, this.scale);
    this.#outline(cell, 3);
    context.stroke();
  }
}
