// Where each node stands: a column for each depth, and a row for each leaf.
// A node shares its row with its best child, so the winning path is the top line.

const CARD = { width: 216, height: 84 };
const GAP = { x: 40, y: 12 };
const PADDING = 16;

/** `nodes` has every first parent before its children, and siblings best first. */
function layOut(nodes) {
  const places = new Map();
  for (const node of nodes) {
    const parent = node.depth ? places.get(node.parents[0]) : null;
    if (parent === undefined) continue; // it is hidden, and so is all that grew from it
    const place = { node, parent, children: [], x: PADDING + node.depth * (CARD.width + GAP.x), y: 0 };
    parent?.children.push(place);
    places.set(node.id, place);
  }
  const inOrder = [];
  let [rows, right] = [0, 0];
  for (const stack = [...places.values()].slice(0, 1); stack.length; ) {
    const place = stack.pop();
    place.y = PADDING + rows * (CARD.height + GAP.y);
    right = Math.max(right, place.x + CARD.width);
    if (!place.children.length) rows += 1;
    inOrder.push(place);
    for (const child of place.children.toReversed()) stack.push(child);
  }
  return { places, inOrder, width: right + PADDING, height: 2 * PADDING + rows * (CARD.height + GAP.y) - GAP.y };
}

/** From a parent's right side, down to the child's row, and across. */
function branchLine(from, to) {
  const [x, y, end] = [from.x + CARD.width, from.y + CARD.height / 2, to.y + CARD.height / 2];
  return y === end ? `M${x},${y}H${to.x}` : `M${x},${y}h${GAP.x / 2}V${end - 8}q0,8 8,8H${to.x}`;
}

function mergeLine(from, to) {
  const [x, y, end] = [from.x + CARD.width, from.y + CARD.height * 0.7, to.y + CARD.height * 0.7];
  return `M${x},${y}C${x + GAP.x},${y} ${to.x - GAP.x},${end} ${to.x},${end}`;
}
