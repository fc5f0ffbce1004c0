// Edges, and nodes too small to read. The canvas takes its colours from the stylesheet.

function paintCanvas(stage, overlaps, distant) {
  const { canvas, view, root } = stage;
  const ratio = window.devicePixelRatio;
  canvas.width = root.clientWidth * ratio;
  canvas.height = root.clientHeight * ratio;
  const pen = canvas.getContext("2d");
  const { color: edge, outlineColor: lit, caretColor: match } = getComputedStyle(canvas);
  pen.setTransform(ratio * view.k, 0, 0, ratio * view.k, ratio * view.x, ratio * view.y);
  paintEdges(stage, pen, overlaps, { edge, lit });
  const [width, height] = [Math.max(CARD.width, 2 / view.k), Math.max(CARD.height, 1.5 / view.k)];
  for (const node of distant) {
    const { x, y } = stage.places.get(node);
    const colour = stage.matches.has(node) ? match : stage.shares.has(node) ? lit : stage.tree.nodes.colour[node];
    pen.fillStyle = colour;
    pen.fillRect(x, y, width, height);
  }
}

/** An edge is as thick as the share of rows that it carries: of the training rows, or of the sample. */
function paintEdges({ tree, places, shares, view }, pen, overlaps, colours) {
  const { weight } = tree.nodes;
  const pixel = 1 / view.k;
  const stroke = (node, colour, width) => {
    const [from, to] = [places.get(tree.parent[node]), places.get(node)];
    if (!from || !to) return;
    const [x0, y0, x1, y1] = [from.x + CARD.width, from.y + CARD.height / 2, to.x, to.y + CARD.height / 2];
    if (!overlaps(x0, Math.min(y0, y1), x1, Math.max(y0, y1))) return;
    if (colour === colours.edge && Math.abs(y1 - y0) + x1 - x0 < 4 * pixel) return;
    pen.strokeStyle = colour;
    pen.lineWidth = width;
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.bezierCurveTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1, y1);
    pen.stroke();
  };
  for (const node of places.keys()) stroke(node, colours.edge, Math.max(1.2 + (7 * weight[node]) / weight[0], pixel));
  for (const [node, share] of shares) stroke(node, colours.lit, Math.max(1 + 4 * share, 2 * pixel));
}
