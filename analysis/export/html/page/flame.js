// A flame graph of starved time or of all, growing downwards.

const FLAME = { row: 24, leastShare: 0.002, labelledShare: 0.025 };

// Below a cause come its Python frames, then its culprit, all in its colour. Of all time, a thread
// stands in place of the cause.
function flameTree(stacks, isAll) {
  const root = { name: isAll ? "all threads" : "all starved time", kind: "busy", time: 0, children: new Map() };
  for (const [time, first, frames, culprit] of stacks) {
    let node = root;
    root.time += time;
    for (const name of [first, ...frames, culprit].filter(Boolean)) {
      if (!node.children.has(name)) {
        const kind = isAll ? (node === root ? "launch" : "frame") : first;
        node.children.set(name, { name, kind, time: 0, parent: node, children: new Map() });
      }
      node = node.children.get(name);
      node.time += time;
    }
  }
  return root;
}

// A frame below one that matches is counted with that.
function timeFound(node, matches) {
  return matches(node) ? node.time : sum([...node.children.values()].map((child) => timeFound(child, matches)));
}

function showFlame(job, isAll = job.allStacks.length > 0 && job.high < LOSS_THAT_MATTERS) {
  const root = flameTree(isAll ? job.allStacks : job.stacks, isAll);
  const whole = isAll ? "the threads' time" : "the starved time";
  const frames = $("#flame .frames");
  const search = $("#flame-search");
  const matches = (node) => node !== root && node.name.toLowerCase().includes(search.value.toLowerCase());
  let zoomed = root;

  function place(node, depth, left, width) {
    const frame = painted(element("button", node === root ? "root" : "", node.name), node.kind);
    frame.classList.toggle("narrow", width < FLAME.labelledShare);
    frame.classList.toggle("missed", search.value !== "" && !matches(node));
    if (depth > 1) {
      const strength = depth % 2 ? 55 : 70;
      frame.style.background = `color-mix(in srgb, var(--${node.kind}) ${strength}%, #fff)`;
    }
    frame.style.top = `${depth * FLAME.row}px`;
    frame.style.left = `${100 * left}%`;
    frame.style.width = `${100 * width}%`;
    frame.onclick = () => zoomTo(node);
    explainOnHover(frame, () => [node.name,
      `${about(job)}${duration(node.time)}, ${percent(node.time / root.time)} of ${whole}`]);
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
    zoomed = node;
    tooltip();
    $("#flame-found").textContent =
      search.value && `${percent(timeFound(root, matches) / (root.time || 1))} of ${whole}`;
    frames.replaceChildren();
    above.forEach((ancestor, depth) => place(ancestor, depth, 0, 1));
    frames.style.height = `${placeTree(node, above.length, 0, 1) * FLAME.row}px`;
  }

  const leftOut = isAll ? job.allStacksLeftOut : job.stacksLeftOut;
  $("#flame").hidden = !job.stacks.length && !job.allStacks.length;
  $("#flame h2").textContent = `Where ${whole} went`;
  $("#flame .reduced").textContent = leftOut
    ? `Detail reduced: the ${count(leftOut)} smallest stacks ${isAll ? "are left out" : "count only for their cause"}.`
    : "";
  for (const [button, all] of [[$("#flame-starved"), false], [$("#flame-all"), true]]) {
    button.setAttribute("aria-pressed", all === isAll);
    button.disabled = !(all ? job.allStacks : job.stacks).length;
    button.onclick = () => showFlame(job, all);
  }
  search.oninput = () => zoomTo(zoomed);
  zoomTo(root);
}
