/**
 * Gives an element the children of another, changing as little as it can. A node
 * that stays keeps its focus and selection, and stays folded or unfolded.
 * @param {Element} parent
 * @param {Element} model
 */
export function morphChildren(parent, model) {
  const wanted = [...model.childNodes];
  const ids = new Set(wanted.map(idOf));
  /** @type {Map<string, ChildNode>} */
  const known = new Map();
  for (const child of [...parent.children]) {
    if (!child.id) continue;
    if (ids.has(child.id)) known.set(child.id, child);
    else child.remove();
  }

  let cursor = parent.firstChild;
  for (const next of wanted) {
    let present = known.get(idOf(next));
    if (present) cursor = removeUnnamed(cursor);
    else if (cursor && !idOf(cursor) && !idOf(next) && cursor.nodeName === next.nodeName) present = cursor;

    if (present === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(present ?? next, cursor);
    if (present) morph(present, next);
  }
  removeUnnamed(cursor);
}

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.id : "";
}

/**
 * Removes the nodes from one up to the next with an id, and returns that.
 * @param {ChildNode | null} node
 */
function removeUnnamed(node) {
  let rest = node;
  while (rest && !idOf(rest)) {
    const next = rest.nextSibling;
    rest.remove();
    rest = next;
  }
  return rest;
}

/**
 * @param {ChildNode} present
 * @param {ChildNode} model
 */
function morph(present, model) {
  if (present.isEqualNode(model)) return;
  if (!(present instanceof Element && model instanceof Element)) {
    present.nodeValue = model.nodeValue;
    return;
  }
  for (const name of new Set([...present.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (name === "open" || value === present.getAttribute(name)) continue;
    if (value === null) present.removeAttribute(name);
    else present.setAttribute(name, value);
  }
  morphChildren(present, model);
}
