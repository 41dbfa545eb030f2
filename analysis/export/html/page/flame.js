// A flame graph of starved time, growing downwards.

const FLAME = { row: 24, leastShare: 0.002, labelledShare: 0.025 };

// Below a cause come its Python frames, then its culprit, all in its colour.
function flameTree(stacks) {
  const root = { name: "all starved time", kind: "busy", time: 0, children: new Map() };
  for (const [time, kind, frames, culprit] of stacks) {
    let node = root;
    root.time += time;
    for (const name of [kind, ...frames, culprit].filter(Boolean)) {
      if (!node.children.has(name)) {
        node.children.set(name, { name, kind, time: 0, parent: node, children: new Map() });
      }
      node = node.children.get(name);
      node.time += time;
    }
  }
  return root;
}

function showFlame(job) {
  const root = flameTree(job.stacks);
  const frames = $("#flame .frames");

  function place(node, depth, left, width) {
    const frame = painted(element("button", node === root ? "root" : "", node.name), node.kind);
    frame.classList.toggle("narrow", width < FLAME.labelledShare);
    if (depth > 1) {
      const strength = depth % 2 ? 55 : 70;
      frame.style.background = `color-mix(in srgb, var(--${node.kind}) ${strength}%, #fff)`;
    }
    frame.style.top = `${depth * FLAME.row}px`;
    frame.style.left = `${100 * left}%`;
    frame.style.width = `${100 * width}%`;
    frame.onclick = () => zoomTo(node);
    explainOnHover(frame, () => [node.name,
      `${about(job)}${duration(node.time)}, ${percent(node.time / root.time)} of the starved time`]);
    frames.append(frame);
  }

  // Returns the number of rows used.
  function placeTree(node, depth, left, width) {
    let rows = depth + 1;
    place(node, depth, left, width);
    for (const child of [...node.children.values()].sort((a, b) => b.time - a.time)) {
      const share = (width * child.time) / node.time;
      if (share >= FLAME.leastShare) rows = Math.max(rows, placeTree(child, depth + 1, left, share));
      left += share;
    }
    return rows;
  }

  function zoomTo(node) {
    const above = [];
    for (let at = node.parent; at; at = at.parent) above.unshift(at);
    tooltip();
    frames.replaceChildren();
    above.forEach((ancestor, depth) => place(ancestor, depth, 0, 1));
    frames.style.height = `${placeTree(node, above.length, 0, 1) * FLAME.row}px`;
  }

  $("#flame").hidden = !root.time;
  $("#flame .reduced").textContent = job.stacksLeftOut
    ? `Detail reduced: the ${count(job.stacksLeftOut)} smallest stacks count only for their cause.`
    : "";
  zoomTo(root);
}
