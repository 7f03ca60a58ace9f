// The graph's pane: a camera over a layout, and a small map of where it is.

const NEAR_SCALE = 0.85;

const scaleToFit = (bounds, { width, height }) =>
  Math.min(width / bounds.width, height / bounds.height, 1);

// The camera that has a point of the layout in the middle of a surface.
const cameraOn = (x, y, scale, { width, height }) =>
  ({ x: x - width / scale / 2, y: y - height / scale / 2, scale });

function cameraOnAll(bounds, surface) {
  const { x, y, width, height } = bounds;
  return cameraOn(x + width / 2, y + height / 2, scaleToFit(bounds, surface), surface);
}

class GraphView {
  #layouts = new Map();
  #scope;

  constructor(state) {
    this.state = state;
    this.surface = new Surface(byId("graph"), this);
    this.minimap = new Minimap(this);
    byId("fit").onclick = () => this.fit();
    for (const [id, factor] of [["zoom-in", 1.4], ["zoom-out", 1 / 1.4]]) {
      byId(id).onclick = () => this.zoom(factor, this.surface.width / 2, this.surface.height / 2);
    }
  }

  update() {
    const { scope, subject, related } = this.state;
    if (!this.layout || scope !== this.#scope) this.#open(scope);
    const { cells } = this.layout;
    this.focus = cells.find((cell) => cell.item === subject) ??
                 cells.find((cell) => related.has(cell.item));
    this.minimap.surface.repaint();
    this.surface.repaint();
  }

  // Brings the selection into sight, and near enough to read.
  reveal() {
    if (!this.focus) return;
    const { x, y } = this.pointOf(this.focus);
    const { width, height } = this.surface;
    const isInSight = x > 100 && x < width - 100 && y > 40 && y < height - 40;
    if (isInSight && this.camera.scale >= READABLE_SCALE) return;
    this.centre(this.focus.x, this.focus.y, Math.max(this.camera.scale, NEAR_SCALE));
  }

  pointOf({ x, y }) {
    const { camera } = this;
    return { x: (x - camera.x) * camera.scale, y: (y - camera.y) * camera.scale };
  }

  fit() { this.#look(cameraOnAll(this.layout.bounds, this.surface)); }

  // As far as that shows nothing beyond the graph's edges.
  centre(x, y, scale = this.camera.scale) {
    const { bounds } = this.layout;
    const within = (middle, start, length, pixels) => {
      const half = Math.min(pixels / scale, length) / 2;
      return clamp(middle, start + half, start + length - half);
    };
    const middleX = within(x, bounds.x, bounds.width, this.surface.width);
    const middleY = within(y, bounds.y, bounds.height, this.surface.height);
    this.#look(cameraOn(middleX, middleY, scale, this.surface));
  }

  pan(dx, dy) {
    const { x, y, scale } = this.camera;
    this.#look({ x: x - dx / scale, y: y - dy / scale, scale });
  }

  zoom(factor, pivotX, pivotY) {
    const { x, y, scale } = this.camera;
    const next = clamp(scale * factor, 0.7 * scaleToFit(this.layout.bounds, this.surface), 2.5);
    const change = 1 / scale - 1 / next;
    this.#look({ x: x + pivotX * change, y: y + pivotY * change, scale: next });
  }

  itemAt(x, y) {
    const { camera } = this;
    const isUnder = (cell) =>
      Math.abs(camera.x + x / camera.scale - cell.x) < NODE_WIDTH / 2 + 4 &&
      Math.abs(camera.y + y / camera.scale - cell.y) < NODE_HEIGHT / 2 + 4;
    return this.layout.cells.find(isUnder)?.item;
  }

  click(x, y) {
    this.state.select(this.itemAt(x, y), this.camera.scale >= READABLE_SCALE ? this : null);
  }

  paint(context) {
    const { layout, camera, surface } = this;
    byId("minimap-frame").hidden = camera.scale <= 1.05 * scaleToFit(layout.bounds, surface);
    this.minimap.follow();
    if (layout.cells.length === 0) return surface.explain(context, whyNoSteps(this.state.model));
    const painter = new Painter(context, layout, camera, surface);
    painter.links(layout.links.filter((each) => !each.isFar), "edge", 1.1);
    if (this.focus) painter.links(linksAround(this.focus), "ink", 1.7);
    painter.nodes(this.state);
  }

  #look(camera) {
    this.camera = camera;
    this.surface.repaint();
  }

  // Shows the whole graph if it can be read that way, and otherwise its start.
  #open(scope) {
    const { width, height } = this.surface;
    if (!this.#layouts.has(scope)) {
      this.#layouts.set(scope, layOut(scope?.nodes ?? [], clamp(width / height || 1, 0.5, 3)));
    }
    this.#scope = scope;
    this.layout = this.#layouts.get(scope);
    const { cells, links } = this.layout;
    this.fit();
    if (cells.length > 0 && this.camera.scale < 0.62) this.centre(cells[0].x, 0, NEAR_SCALE);
    const far = links.filter((each) => each.isFar).length;
    byId("graph-hint").textContent = far > 0
      ? `${counted(far, "long edge")} drawn only when an end is selected`
      : "Drag to pan, scroll to zoom";
  }
}

class Minimap {
  constructor(graph) {
    this.graph = graph;
    this.surface = new Surface(byId("minimap"), this);
  }

  get camera() { return cameraOnAll(this.graph.layout.bounds, this.surface); }

  pan(dx, dy, x, y) { this.click(x, y); }

  click(x, y) {
    const { camera } = this;
    this.graph.centre(camera.x + x / camera.scale, camera.y + y / camera.scale);
  }

  paint(context) {
    new Painter(context, this.graph.layout, this.camera, this.surface).nodes(this.graph.state);
  }

  // Marks what the graph's pane shows.
  follow() {
    const { graph, camera } = this;
    const ratio = camera.scale / graph.camera.scale;
    Object.assign(byId("minimap-window").style, {
      left: `${(graph.camera.x - camera.x) * camera.scale}px`,
      top: `${(graph.camera.y - camera.y) * camera.scale}px`,
      width: `${graph.surface.width * ratio}px`,
      height: `${graph.surface.height * ratio}px`,
    });
  }
}
