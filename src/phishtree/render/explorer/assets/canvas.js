// Edges, and nodes too small to read. The canvas takes its colours from the stylesheet.

function paintCanvas(stage, project, distant) {
  const { canvas, root, tree, matches, shares } = stage;
  const ratio = window.devicePixelRatio;
  canvas.width = root.clientWidth * ratio;
  canvas.height = root.clientHeight * ratio;
  const pen = canvas.getContext("2d");
  const { color: edge, outlineColor: lit, caretColor: match } = getComputedStyle(canvas);
  pen.scale(ratio, ratio);
  paintEdges(stage, pen, project, { edge, lit });

  const block = (node, colour, thinnest) => {
    const { x, y, width, height } = project(node);
    pen.fillStyle = colour;
    pen.fillRect(x, y, Math.max(width, thinnest), Math.max(height, thinnest));
  };
  let lastPixel;
  for (const node of distant) {
    const { x, y } = project(node);
    const pixel = Math.round(x) * canvas.height + Math.round(y);
    if (pixel !== lastPixel) block(node, tree.nodes.colour[node], 1); // Neighbours come in order.
    lastPixel = pixel;
  }
  for (const node of distant) {
    if (matches.has(node) || shares.has(node)) block(node, matches.has(node) ? match : lit, 3);
  }
}

/** An edge is as thick as the share of rows that it carries: of the training rows, or of the sample. */
function paintEdges({ tree, positions, shares, view, root, cardSize }, pen, project, colours) {
  const { weight } = tree.nodes;
  const { clientWidth, clientHeight } = root;
  const stroke = (node, colour, thickness, leastRise) => {
    if (node === 0 || !positions.has(node)) return;
    const [from, to] = [project(tree.parent[node]), project(node)];
    const [x0, y0, x1, y1] = [from.x + from.width, from.y + from.height / 2, to.x, to.y + to.height / 2];
    const isOutside = x1 < 0 || x0 > clientWidth || Math.max(y0, y1) < 0 || Math.min(y0, y1) > clientHeight;
    if (isOutside || Math.abs(y1 - y0) < leastRise) return;
    pen.strokeStyle = colour;
    pen.lineWidth = thickness;
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.bezierCurveTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1, y1);
    pen.stroke();
  };
  // Where cards are thinner than a line, the short edges between them would only make a smear.
  const leastRise = cardSize.height * view.k < 2 ? 2 : 0;
  for (const node of positions.keys()) {
    stroke(node, colours.edge, Math.max((1.2 + (7 * weight[node]) / weight[0]) * view.k, 1), leastRise);
  }
  for (const [node, share] of shares) stroke(node, colours.lit, Math.max((1 + 4 * share) * view.k, 2), 0);
}
