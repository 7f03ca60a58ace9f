// A layered layout, in time close to linear. Nodes go into layers of bounded width, long edges are
// bundled into trunks with a waypoint in each layer, and a tall graph is cut into columns, like a
// newspaper's. Nothing here recurses, since a chain may be any length.
//
// A cell is a node or a waypoint, with its centre at x, y. A link joins two cells.

const NODE_WIDTH = 208;
const NODE_HEIGHT = 42;
const LAYER_PITCH = 64;

const newCell = (item, layer) => ({ item, layer, up: [], down: [], x: 0, y: 0 });
const widthOf = (cell) => (cell.item ? NODE_WIDTH + 16 : 14);

// Sources first, and a branch at a time. An edge that closes a cycle is the only one to point back.
function depthFirst(cells) {
  const seen = new Set();
  const order = [];
  const visit = (root) => {
    if (seen.has(root)) return;
    seen.add(root);
    for (const stack = [{ cell: root, next: 0 }]; stack.length > 0;) {
      const top = stack.at(-1);
      const source = top.cell.sources[top.next++];
      if (!source) {
        order.push(stack.pop().cell);
      } else if (!seen.has(source)) {
        seen.add(source);
        stack.push({ cell: source, next: 0 });
      }
    }
  };
  cells.filter((cell) => cell.readers.length === 0).forEach(visit);
  cells.forEach(visit);
  return order;
}

const hangsFromInput = ({ sources }) =>
  sources.length === 1 && sources[0].sources.length === 0 && sources[0].readers.length === 1;

function assignLayers(order) {
  const capacity = Math.max(8, Math.ceil(0.7 * Math.sqrt(order.length)));
  const counts = [];
  const isFull = (layer) => counts[layer] >= capacity;
  const put = (cell, layer) => {
    cell.layer = layer;
    counts[layer] = (counts[layer] ?? 0) + 1;
  };
  for (const cell of order) {
    let layer = most(cell.sources, (source) => source.layer + 1);
    while (isFull(layer)) ++layer;
    put(cell, layer);
  }
  // A cell sinks towards its readers if that shortens more edges than it stretches.
  for (const cell of [...order].reverse()) {
    if (cell.readers.length <= cell.sources.length && !hangsFromInput(cell)) continue;
    let layer = least(cell.readers, (reader) => reader.layer) - 1;
    while (layer > cell.layer && isFull(layer)) --layer;
    if (layer <= cell.layer || layer === Infinity) continue;
    --counts[cell.layer];
    put(cell, layer);
  }
}

// Each edge joins the trunk of whichever end has more edges.
function bundle(order) {
  const [leaving, arriving] = [new Map(), new Map()];
  for (const to of order) {
    for (const from of to.sources) {
      const [trunks, owner] =
        from.readers.length >= to.sources.length ? [leaving, from] : [arriving, to];
      if (!trunks.has(owner)) trunks.set(owner, { owner, edges: [], top: Infinity, bottom: 0 });
      const trunk = trunks.get(owner);
      trunk.edges.push([from, to]);
      trunk.top = Math.min(trunk.top, from.layer);
      trunk.bottom = Math.max(trunk.bottom, to.layer);
    }
  }
  return [...leaving.values(), ...arriving.values()];
}

// Returns the links. Short trunks come first; the edges of one that finds no room are marked far.
function route(order, layers) {
  const links = [];
  const join = (from, to, isFar = false) => {
    const made = { from, to, isFar };
    links.push(made);
    from.down.push(made);
    to.up.push(made);
  };
  const capacity = 32 + most(layers, (layer) => layer.length);
  let budget = 20000 + 10 * order.length;
  const trunks = bundle(order).sort((a, b) => a.bottom - a.top - (b.bottom - b.top));
  for (const { owner, edges, top, bottom } of trunks) {
    const crossed = layers.slice(top + 1, bottom);
    const hasRoom = crossed.length <= budget && crossed.every((layer) => layer.length < capacity);
    const waypoints = (hasRoom ? crossed : []).map((layer, i) => {
      layer.push({ ...newCell(null, top + 1 + i), x: owner.x });
      return layer.at(-1);
    });
    budget -= waypoints.length;
    const leaves = owner === edges[0][0];
    const line = leaves ? [owner, ...waypoints] : [...waypoints, owner];
    for (let i = 1; i < line.length; ++i) join(line[i - 1], line[i]);
    for (const [from, to] of edges) {
      const span = to.layer - from.layer;
      if (span <= 1 || !hasRoom) join(from, to, span !== 1);
      else if (leaves) join(waypoints[span - 2], to);
      else join(from, waypoints[from.layer - top]);
    }
  }
  return links;
}

// Where a cell's neighbours would have it, and how much they care. Waypoints hold on to each other,
// which keeps trunks straight.
function pullOn(cell, links) {
  let [moment, weight] = [0, 0];
  for (const { from, to, isFar } of links) {
    if (isFar || from.column !== to.column) continue;
    const strength = from.item || to.item ? (from.item && to.item ? 4 : 1) : 12;
    moment += strength * (from === cell ? to : from).x;
    weight += strength;
  }
  return weight > 0 ? { x: moment / weight, weight } : { x: cell.x, weight: 0.01 };
}

// Calls `visit` on each layer, down and up by turns, with the links to the layer before.
function sweep(layers, turns, visit) {
  for (let turn = 0; turn < turns; ++turn) {
    const isDown = turn % 2 === 0;
    for (const layer of isDown ? layers : [...layers].reverse()) {
      visit(layer, (cell) => (isDown ? cell.up : cell.down));
    }
  }
}

// The barycentre heuristic, against crossings.
function untangle(layer, linksOf) {
  for (const cell of layer) cell.x = pullOn(cell, linksOf(cell)).x;
  layer.sort((a, b) => a.x - b.x).forEach((cell, i) => { cell.x = (i + 0.5) / layer.length; });
}

// As near to their pulls as cells can be without overlap, and within `reach` of the middle:
// isotonic regression, by pooling.
function spread(layer, linksOf, reach) {
  const pools = [];
  let edge = 0;
  for (const cell of layer) {
    const { x, weight } = pullOn(cell, linksOf(cell));
    cell.x = edge + widthOf(cell) / 2;
    edge += widthOf(cell);
    let pool = { shift: x - cell.x, weight, count: 1 };
    while (pools.length > 0 && pools.at(-1).shift > pool.shift) {
      const left = pools.pop();
      const both = left.weight + pool.weight;
      const shift = (left.shift * left.weight + pool.shift * pool.weight) / both;
      pool = { shift, weight: both, count: left.count + pool.count };
    }
    pools.push(pool);
  }
  let next = 0;
  for (const { shift, count } of pools) {
    for (let i = 0; i < count; ++i) layer[next++].x += clamp(shift, -reach, reach - edge);
  }
}

// Runs of layers that together have about the shape of a pane, cut where few links cross.
function cutIntoColumns(layers, aspect) {
  const widths = layers.map((layer) => sum(layer, widthOf)).sort((a, b) => a - b);
  const width = widths[Math.floor(0.9 * widths.length)] + 80;
  const rows = Math.max(10, Math.ceil(Math.sqrt((layers.length * width) / (LAYER_PITCH * aspect))));
  const height = layers.length / Math.max(1, Math.round(layers.length / rows));
  const slack = Math.floor(height / 8) + 1;
  const crossing = (cut) => sum(layers[cut], (cell) => cell.up.length);
  const columns = [];
  for (let start = 0, end; start < layers.length; start = end) {
    const aim = Math.round((columns.length + 1) * height);
    end = Math.min(aim, layers.length);
    for (let i = 1; aim < layers.length && i <= slack; ++i) {
      for (const cut of [aim + i, aim - i]) if (crossing(cut) < crossing(end)) end = cut;
    }
    columns.push(layers.slice(start, end));
  }
  return columns;
}

// Moves a column to start at `left`, and returns where the next one can.
function placeColumn(column, left) {
  const cells = column.flat();
  for (const cell of cells) cell.x = 0;
  const reach = most(column, (layer) => sum(layer, widthOf)) / 2 + 30;
  sweep(column, 3, (layer, linksOf) => spread(layer, linksOf, reach));
  sweep(column, 6, (layer) => spread(layer, (cell) => [...cell.up, ...cell.down], reach));
  const shift = left - least(cells, (cell) => cell.x - widthOf(cell) / 2);
  for (const cell of cells) {
    cell.x += shift;
    cell.y = (cell.layer - column[0][0].layer) * LAYER_PITCH;
  }
  // Links to the next column go round through the gutter, side by side.
  const right = most(cells, (cell) => cell.x + widthOf(cell) / 2);
  const onward = column.at(-1).flatMap((cell) => cell.down).filter((each) => !each.isFar);
  const pitch = Math.min(5, 30 / onward.length);
  onward.forEach((each, i) => {
    const below = each.from.y + NODE_HEIGHT / 2 + 14 + (onward.length - 1 - i) * pitch;
    const above = -NODE_HEIGHT / 2 - 14 - i * pitch;
    each.detour = { below, above, x: right + 10 + (onward.length - 1 - i) * pitch };
  });
  return right + 20 + onward.length * pitch;
}

// `aspect` is the width over the height that would be ideal.
function layOut(nodes, aspect) {
  const cellOf = new Map(nodes.map((node) => [node, { ...newCell(node.item, -1), readers: [] }]));
  for (const [node, cell] of cellOf) {
    cell.sources = node.sources.map((source) => cellOf.get(source));
    for (const source of cell.sources) source.readers.push(cell);
  }
  const cells = depthFirst([...cellOf.values()]);
  assignLayers(cells);
  const all = Array.from({ length: most(cells, (cell) => cell.layer + 1) }, () => []);
  cells.forEach((cell, i) => {
    cell.x = i / cells.length;
    all[cell.layer].push(cell);
  });
  const links = route(cells, all);
  const layers = all.filter((layer) => layer.length > 0);
  layers.forEach((layer, index) => layer.forEach((cell) => { cell.layer = index; }));
  sweep(layers, 5, untangle);

  const columns = cutIntoColumns(layers, aspect);
  for (const column of columns) for (const cell of column.flat()) cell.column = column;
  const right = columns.reduce((left, column) => placeColumn(column, left), 0);
  const margin = NODE_HEIGHT / 2 + 50;
  const height = most(cells, (cell) => cell.y) + 2 * margin;
  return { cells, links, bounds: { x: -20, y: -margin, width: right + 20, height } };
}

// The links between a node and its neighbours, through any waypoints.
function linksAround(cell) {
  const found = [];
  for (const [side, end] of [["up", "from"], ["down", "to"]]) {
    for (const pending = [cell]; pending.length > 0;) {
      for (const each of pending.pop()[side]) {
        found.push(each);
        if (!each[end].item) pending.push(each[end]);
      }
    }
  }
  return found;
}
