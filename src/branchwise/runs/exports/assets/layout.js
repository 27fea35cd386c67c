// Lays out the nodes: a column for each depth, packed from the top, and no child above its parent.
// The best child comes first, so the winning path is the top line.

const SIZES = {
  full: { width: 216, height: 84, gapX: 48, gapY: 12 },
  compact: { width: 120, height: 28, gapX: 32, gapY: 6 },
};
const PADDING = 16;
const BEND = 24;

/** `nodes` has every first parent before its children, and siblings best first. */
function layOut(nodes, { width, height, gapX, gapY }) {
  const places = new Map();
  for (const node of nodes) {
    const parent = node.depth ? places.get(node.parents[0]) : null;
    if (parent === undefined) continue; // it is hidden, and so is all that grew from it
    const place = { node, parent, children: [], width, height, x: PADDING + node.depth * (width + gapX) };
    parent?.children.push(place);
    places.set(node.id, place);
  }
  const inOrder = [];
  let [right, bottom] = [0, 0];
  for (
    let column = [...places.values()].slice(0, 1);
    column.length;
    column = column.flatMap((each) => each.children)
  ) {
    let free = PADDING;
    for (const place of column) {
      place.y = Math.max(free, place.parent?.y ?? 0);
      free = place.y + height + gapY;
      [right, bottom] = [place.x + width, Math.max(bottom, place.y + height)];
      inOrder.push(place);
    }
  }
  return { places, inOrder, width: right + PADDING, height: bottom + PADDING };
}

/** From one card's right side to another's left, at this share of their height. */
function curve(from, to, share = 0.5) {
  const [x, y, end] = [from.x + from.width, from.y + from.height * share, to.y + to.height * share];
  return `M${x},${y}C${x + BEND},${y} ${to.x - BEND},${end} ${to.x},${end}`;
}
