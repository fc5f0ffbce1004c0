// The picture. A canvas paints edges and distant nodes; only nodes in view and large enough to read
// become elements, so the cost of a frame does not grow with the tree.

const READABLE_SCALE = 0.4;
// A tree of up to this many nodes opens whole. A larger one opens no smaller than FIRST_SCALE.
const SMALL_TREE = 40;
const FIRST_SCALE = 0.7;
const MARGIN = 28;

class Stage {
  open = new Set();
  selected = 0;
  shares = new Map();
  matches = new Set();
  positions = new Map();
  cards = new Map();
  view = d3.zoomIdentity;

  constructor(tree, onSelect) {
    Object.assign(this, { tree, onSelect, id: uniqueId(), cardSize: cardSize(tree) });
    this.canvas = element("canvas.pt-canvas", { "aria-hidden": true });
    this.layer = element("div.pt-layer");
    const label = `${tree.title}. Arrow keys move, Enter folds and unfolds.`;
    const events = { onclick: (event) => this.click(event), onkeydown: (event) => this.press(event) };
    this.root = element("div.pt-stage", { role: "tree", tabindex: 0, "aria-label": label, ...events });
    fill(this.root, this.canvas, this.layer);
    this.zoom = d3.zoom().scaleExtent([1e-4, 2.5]).clickDistance(4);
    this.zoom.filter((event) => (event.type === "wheel" ? this.ownsWheel(event) : !event.button));
    this.zoom.constrain((view) => this.constrain(view));
    this.zoom.on("zoom", ({ transform }) => {
      this.view = transform;
      this.repaint();
    });
    this.handle = d3.select(this.root).call(this.zoom).on("dblclick.zoom", null);
    new ResizeObserver(() => (this.isPositioned ? this.repaint() : this.fitFirst())).observe(this.root);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.repaint());
  }

  /** In a page that scrolls, the wheel is the page's until the reader turns to the tree. */
  ownsWheel(event) {
    const page = document.documentElement;
    const isWholePage =
      page.scrollHeight <= page.clientHeight && this.root.clientHeight > page.clientHeight * 0.8;
    return event.ctrlKey || isWholePage || document.activeElement === this.root;
  }

  /** Zoomed far out, a tall tree would be a sliver. Its width stops shrinking at this scale. */
  get narrowest() {
    return Math.min(READABLE_SCALE, (this.root.clientWidth - 2 * MARGIN) / this.width);
  }

  constrain(view) {
    if (view.k >= this.narrowest) return view;
    return d3.zoomIdentity
      .translate((this.root.clientWidth - this.narrowest * this.width) / 2, view.y)
      .scale(view.k);
  }

  /** A function from a node to its box on the screen. */
  projection() {
    const { view, positions } = this;
    const across = Math.max(view.k, this.narrowest);
    const [width, height] = [this.cardSize.width * across, this.cardSize.height * view.k];
    return (node) => {
      const { x, y } = positions.get(node);
      return { x: view.x + x * across, y: view.y + y * view.k, width, height };
    };
  }

  /** Lay out the unfolded nodes left to right, keeping `anchor` where it is on the screen. */
  layOut(anchor) {
    const before = this.positions.get(anchor);
    const top = d3.hierarchy(0, (node) => (this.open.has(node) ? this.tree.children(node) : null));
    d3
      .tree()
      .nodeSize([this.cardSize.row, this.cardSize.column])
      .separation((a, b) => (a.parent === b.parent ? 1 : 1.2))(top);
    this.positions = new Map(top.descendants().map(({ data, x, y }) => [data, { x: y, y: x }]));
    this.width = top.height * this.cardSize.column + this.cardSize.width;
    this.layer.replaceChildren();
    this.cards.clear();
    if (before) this.zoom.translateBy(this.handle, 0, before.y - this.positions.get(anchor).y);
    if (!this.positions.has(this.selected))
      this.select(this.tree.path(this.selected).findLast((n) => this.positions.has(n)));
    this.repaint();
  }

  unfold(nodes) {
    this.open = new Set(nodes.filter((node) => this.tree.splitColumn(node)));
    this.layOut();
  }

  toggle(node) {
    if (!this.tree.splitColumn(node)) return;
    if (!this.open.delete(node)) this.open.add(node);
    this.layOut(node);
    if (this.open.has(node)) this.bringIntoView(node, this.cardSize.column);
  }

  select(node) {
    this.selected = node;
    this.onSelect(node);
    this.repaint();
  }

  /** Unfold the way to a node, select it and show it. */
  reveal(node) {
    const closed = this.tree.path(node).filter((step) => step !== node && !this.open.has(step));
    closed.forEach((step) => this.open.add(step));
    if (closed.length) this.layOut(closed[0]);
    this.select(node);
    this.bringIntoView(node);
  }

  /** Pan as little as will show the node, and `beyond` more to its right. */
  bringIntoView(node, beyond = 0) {
    if (this.view.k < READABLE_SCALE) return this.centre(node, 0.8);
    const { x, y } = this.positions.get(node);
    const [left, top] = this.view.invert([MARGIN, MARGIN]);
    const [right, bottom] = this.view.invert([
      this.root.clientWidth - MARGIN,
      this.root.clientHeight - MARGIN,
    ]);
    const across = Math.max(left - x, Math.min(0, right - x - this.cardSize.width - beyond));
    this.zoom.translateBy(this.handle, across, Math.max(top - y, Math.min(0, bottom - y - this.cardSize.height)));
  }

  centre(node, scale) {
    const { x, y } = this.positions.get(node);
    this.zoom.scaleTo(this.handle, scale);
    this.zoom.translateTo(this.handle, x + this.cardSize.width / 2, y + this.cardSize.height / 2);
  }

  /** Show all of `nodes`. If that takes less than the `smallest` scale, keep `focus` in view instead. */
  fit(smallest = 0, nodes = [...this.positions.keys()], focus = 0) {
    const { clientWidth, clientHeight } = this.root;
    if (!clientWidth || !clientHeight) return;
    this.isPositioned = true;
    let [right, top, bottom] = [0, Infinity, -Infinity];
    for (const { x, y } of nodes.map((node) => this.positions.get(node))) {
      [right, top, bottom] = [
        Math.max(right, x + this.cardSize.width),
        Math.min(top, y),
        Math.max(bottom, y + this.cardSize.height),
      ];
    }
    const scale = Math.min(
      1,
      (clientWidth - 2 * MARGIN) / right,
      (clientHeight - 2 * MARGIN) / (bottom - top),
    );
    this.zoom.scaleTo(this.handle, Math.max(scale, smallest));
    this.zoom.translateTo(this.handle, right / 2, (top + bottom) / 2);
    if (scale < smallest) this.bringIntoView(focus);
  }

  /** A small tree is shown whole, unless its cards could then not be read. */
  fitFirst() {
    this.fit();
    if (this.tree.size > SMALL_TREE || this.view.k < READABLE_SCALE) this.fit(FIRST_SCALE);
  }

  scale(factor) {
    this.zoom.scaleBy(this.handle, factor);
  }

  click(event) {
    const node = event.target.closest(".pt-card")?.dataset.node;
    if (node !== undefined) return this.select(Number(node));
    if (this.view.k >= READABLE_SCALE || event.target !== this.canvas) return;
    const project = this.projection();
    const distance = (other) => {
      const { x, y, width, height } = project(other);
      return Math.hypot(x + width / 2 - event.offsetX, y + height / 2 - event.offsetY);
    };
    this.reveal(
      [...this.positions.keys()].reduce((best, next) => (distance(next) < distance(best) ? next : best)),
    );
  }

  press(event) {
    const { tree, selected: node } = this;
    const neighbour = (step) => {
      const peers = [...this.positions.keys()].filter((other) => tree.depth[other] === tree.depth[node]);
      this.reveal(peers[peers.indexOf(node) + step] ?? node);
    };
    const action = {
      ArrowRight: () => (this.open.has(node) ? this.reveal(tree.children(node)[0]) : this.toggle(node)),
      ArrowLeft: () =>
        this.open.has(node) ? this.toggle(node) : this.reveal(Math.max(tree.parent[node], 0)),
      ArrowDown: () => neighbour(1),
      ArrowUp: () => neighbour(-1),
      Home: () => this.reveal(0),
      Enter: () => this.toggle(node),
      " ": () => this.toggle(node),
      "+": () => this.scale(1.4),
      "=": () => this.scale(1.4),
      "-": () => this.scale(1 / 1.4),
      0: () => this.fit(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation(); // A notebook has its own uses for these keys.
    action();
  }

  repaint() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      const project = this.projection();
      const { clientWidth, clientHeight } = this.root;
      const inView = [...this.positions.keys()].filter((node) => {
        const { x, y, width, height } = project(node);
        return x + 2 * width > 0 && x < clientWidth && y + height > 0 && y < clientHeight;
      });
      const isReadable = this.view.k >= READABLE_SCALE;
      paintCanvas(this, project, isReadable ? [] : inView);
      this.layer.classList.toggle("pt-distant", !isReadable);
      this.placeCards(new Set([...(isReadable ? inView : []), this.selected]));
    });
  }

  placeCards(wanted) {
    const { x, y, k } = this.view;
    this.layer.style.transform = `translate(${x}px, ${y}px) scale(${k})`;
    for (const [node, shown] of this.cards) {
      if (wanted.has(node)) continue;
      this.cards.delete(node);
      shown.remove();
    }
    for (const node of wanted) {
      const shown = this.cards.get(node) ?? this.addCard(node);
      shown.setAttribute("aria-selected", node === this.selected);
      shown.classList.toggle("pt-match", this.matches.has(node));
      shown.classList.toggle("pt-lit", this.shares.has(node));
    }
    this.root.classList.toggle("pt-tracing", this.shares.size > 0);
    this.root.setAttribute("aria-activedescendant", `${this.id}-${this.selected}`);
  }

  addCard(node) {
    const made = card(this.tree, node, this.open.has(node), () => this.toggle(node));
    const { x, y } = this.positions.get(node);
    made.id = `${this.id}-${node}`;
    Object.assign(made.style, {
      left: `${x}px`,
      top: `${y}px`,
      width: `${this.cardSize.width}px`,
      height: `${this.cardSize.height}px`,
    });
    this.cards.set(node, this.layer.appendChild(made));
    return made;
  }
}
