// One step's timeline.

const TIMELINE = { left: 190, top: 22, gap: 5, leastSpan: 20, labelledPixels: 44 };
const CELL_INK = "#111827";
const DIM_KINDS = new Set(["waiting", "no_work"]);

function unpackLane(lane, kinds) {
  let at = 0;
  const cells = lane.cells.map(([gap, length, kind, merged, value, subject, where]) => {
    const start = at + gap;
    at = start + length;
    return { start, end: at, kind: kinds[kind], merged, value, subject, where };
  });
  const peak = largest(cells.map(({ value }) => value));
  if (lane.type !== "counter") return { ...lane, cells, peak };
  const [name, ...source] = lane.name.split(" ");
  const full = name.endsWith("_percent") && 100;
  return { ...lane, cells, peak, full, name, source: source.join(" ") };
}

// A counter's name ends in its unit.
function counterValue(lane, value) {
  if (lane.full) return `${value}%`;
  if (!lane.name.includes("_bytes")) return `${count(value)}/s`;
  const power = clamp(Math.floor(Math.log10(value) / 3), 0, 4);
  const unit = ["B", "kB", "MB", "GB", "TB"][power] + (lane.name.endsWith("_per_s") ? "/s" : "");
  return `${Number((value / 1000 ** power).toPrecision(3))} ${unit}`;
}

// A merged cell may hold estimates, whatever most of it was.
const isProven = (cell) => cell.kind === "measured" && !cell.merged;

function drawDevice(pen, cell, { x, y, width, height }) {
  if (cell.kind === "unknown" || cell.kind === "no_work") {
    box(pen, cell.kind, x, y, width, height, 0.6);
    return;
  }
  const starved = (height * cell.value) / 100;
  box(pen, "busy", x, y, width, height - starved);
  box(pen, "starved", x, y + height - starved, width, starved, isProven(cell) ? 1 : 0.55);
}

function describeDevice(cell) {
  if (cell.kind === "unknown") return ["Unknown: nothing shows whether the NPU had work"];
  if (cell.kind === "no_work") return ["No work: the job was waiting for a request"];
  if (isProven(cell)) return [cell.value > 50 ? "Starved (proven)" : "At work (proven)"];
  return [`Starved for ≈ ${cell.value}% of this stretch (an estimate)`];
}

function drawLevel(pen, cell, { x, y, width, height }, lane) {
  const level = ((height - 2) * cell.value) / Math.max(1, lane.full || 0, lane.peak);
  box(pen, "accent", x, y + height - level, width, level, 0.22);
  box(pen, "accent", x, y + height - level - 1.5, width, 1.5);
}

function drawSpan(pen, kind, text, { x, y, width, height }) {
  box(pen, kind, x, y, width > 3 ? width - 0.5 : width, height);
  if (width < TIMELINE.labelledPixels) return;
  const ink = DIM_KINDS.has(kind) ? colour("muted") : CELL_INK;
  label(pen, text, x + 5, y + height / 2 + 0.5, { ink, room: width - 10 });
}

function stateText({ kind, subject, merged }) {
  if (merged) return `mostly ${kind}`;
  return subject ? `${kind}: ${subject}` : kind;
}

const STATE_LANE = {
  height: 20,
  draw: (pen, cell, place) => drawSpan(pen, cell.kind, stateText(cell), place),
  describe: (cell) => [stateText(cell), MEANINGS[cell.kind], cell.where && `in ${cell.where}`],
};

const nameText = (cell, noun) => (cell.merged ? `${count(cell.merged)} ${noun}` : cell.subject);

const namedLane = (noun) => ({
  height: 20,
  draw: (pen, cell, place) => drawSpan(pen, cell.kind, nameText(cell, noun), place),
  describe: (cell) => [nameText(cell, noun), cell.where && `in ${cell.where}`],
});

// A submission is an instant, at the end of its cell.
function drawSubmission(pen, cell, place) {
  const { x, y, width, height, cutOff } = place;
  if (cell.merged) {
    drawSpan(pen, cell.kind, nameText(cell, "sent"), place);
  } else if (!cutOff) {
    box(pen, cell.kind === "launch" ? "accent" : cell.kind, x + width - 1.5, y, 1.5, height);
    if (width < TIMELINE.labelledPixels) return;
    label(pen, cell.subject, x + width - 6, y + height / 2, { align: "right", room: width - 12 });
  }
}

// In the order in which they are drawn.
const LANE_TYPES = {
  device: { height: 28, draw: drawDevice, describe: describeDevice },
  kernels: namedLane("kernels"),
  communication: {
    height: 20,
    draw: (pen, _, place) => drawSpan(pen, "collective", "collective", place),
    describe: () => ["Communication wait", "every pending queue was at a collective"],
  },
  queue: {
    height: 34,
    scale: (lane) => `sampled, peak ${count(lane.peak)}`,
    draw: drawLevel,
    describe: (cell) => [`${count(cell.value)} entries pending${cell.merged ? " on average" : ""}`],
  },
  submissions: {
    height: 20,
    draw: drawSubmission,
    describe: (cell) =>
      [nameText(cell, "submissions"), !cell.merged && "sent at the end of this stretch"],
  },
  calls: namedLane("calls"),
  ranges: namedLane("ranges"),
  frames: namedLane("frames"),
  path: STATE_LANE,
  thread: STATE_LANE,
  counter: {
    height: 30,
    scale: (lane) => `${lane.source}, peak ${counterValue(lane, lane.peak)}`,
    draw: drawLevel,
    describe: (cell, lane) => [counterValue(lane, cell.value), lane.source],
  },
};

function drawTimeAxis(pen, view, height) {
  for (const time of ticks(view.from, view.to, view.width / 110)) {
    const x = Math.round(view.x(time));
    box(pen, "line", x, 2, 1, height);
    if (x + 50 < view.left + view.width) label(pen, time ? duration(time, 9) : "0", x + 5, 9);
  }
}

// Each job keeps its latest parcel.
async function loadLanes(job, step, kinds) {
  const first = job.parcels.findLast((start) => start <= step);
  const id = `timelines-${job.number}-${first}`;
  if (job.parcel?.id !== id) job.parcel = { id, steps: openParcel(id) };
  const lanes = (await job.parcel.steps)[step - first] ?? [];
  const order = Object.keys(LANE_TYPES);
  return lanes.map((lane) => unpackLane(lane, kinds))
    .sort((a, b) => order.indexOf(a.type) - order.indexOf(b.type));
}

class Timeline {
  constructor(kinds) {
    this.kinds = kinds;
    this.canvas = $("#timeline canvas");
    this.view =
      new Viewport(this.canvas, $("#timeline-reset"), TIMELINE.left, TIMELINE.leastSpan, this);
    this.lanes = [];
  }

  async show(job, step) {
    const request = (this.request = {});
    const lanes = await loadLanes(job, step, this.kinds);
    if (request !== this.request) return;
    this.lanes = lanes;
    this.height = TIMELINE.top;
    for (const lane of lanes) {
      lane.y = this.height;
      this.height += LANE_TYPES[lane.type].height + TIMELINE.gap;
    }
    this.canvas.hidden = !lanes.length;
    this.canvas.textContent = lanes.map(({ name }) => name).join(", "); // for screen readers
    this.introduce(job, step);
    this.explain(job, step);
    this.view.reset(Math.max(1, job.steps.active[step] + job.steps.noWork[step]));
  }

  introduce(job, step) {
    const { index, active, starved, counts, slow } = job.steps;
    const counted = Object.entries(counts).filter(([, values]) => values[step]);
    $("#timeline h2").textContent = `${capital(stepWord(job))} ${index[step]}`;
    $("#step-facts").textContent = [
      ...(job.step_kinds.length > 1 ? [job.step_kinds[job.steps.kind[step]].name] : []),
      duration(active[step]),
      `starved ${about(job)}${duration(starved[step])}`,
      ...counted.map(([name, values]) => `${name} ${count(values[step])}`),
      "drag or Ctrl + wheel to zoom, Shift + drag to pan",
    ].join(" · ");
    showText($("#step-slow"), slow[step] ? `A slow step: ${slow[step]}` : "");
  }

  explain(job, step) {
    const cells = (test) => this.lanes.filter(test).flatMap((lane) => lane.cells);
    const states = cells((lane) => LANE_TYPES[lane.type] === STATE_LANE).map(({ kind }) => kind);
    const estimate = keyed("starved", "starved, estimated");
    estimate.firstChild.style.opacity = 0.55;
    $("#timeline .legend").replaceChildren(...(this.lanes.length
      ? [keyed("starved", "starved, proven"), estimate, ...[...new Set(states)].map((k) => keyed(k))]
      : []));

    const remarks = [];
    const remedy = job.stepSource === "none"
      ? "" : `Export with --steps ${job.steps.index[step]} for more.`;
    if (!this.lanes.length) {
      remarks.push("Detail reduced: to keep the file small, this step has no timeline.",
        `The arrows go to the nearest that have one. ${remedy}`);
    } else if (cells(() => true).some(({ merged }) => merged)) {
      const grain = (job.steps.active[step] + job.steps.noWork[step]) / job.allowances[step];
      remarks.push(`Detail reduced: in crowded lanes, spans under ${duration(grain)} are merged.`,
        job.allowances[step] < largest(job.allowances) ? remedy : "");
    }
    if (job.threadsLeftOut) remarks.push(`${job.threadsLeftOut} more threads have no lane.`);
    $("#timeline .reduced").textContent = remarks.join(" ");
  }

  draw() {
    const { view } = this;
    if (!this.lanes.length) return;
    const pen = penFor(this.canvas, this.height);
    drawTimeAxis(pen, view, this.height);
    for (const lane of this.lanes) this.drawLane(pen, lane);
  }

  drawLane(pen, lane) {
    const { view } = this;
    const { height, draw, scale } = LANE_TYPES[lane.type];
    const [indent, middle] = [lane.type === "thread" ? 12 : 0, lane.y + height / 2];
    const room = view.left - indent - 8;
    label(pen, lane.name, indent, scale ? middle - 7 : middle, { ink: colour("ink"), room });
    if (scale) label(pen, scale(lane), 0, middle + 7, { room });
    for (const cell of lane.cells) {
      if (cell.end < view.from || cell.start > view.to) continue;
      const x = view.x(Math.max(cell.start, view.from));
      const width = view.x(Math.min(cell.end, view.to)) - x;
      draw(pen, cell, { x, y: lane.y, width, height, cutOff: cell.end > view.to }, lane);
    }
  }

  describe(at, y) {
    const lane = this.lanes.findLast((candidate) => candidate.y <= y);
    const cell = lane?.cells.find(({ start, end }) => start <= at && at < end);
    return cell && [
      ...LANE_TYPES[lane.type].describe(cell, lane),
      `${lane.name}: ${duration(cell.end - cell.start)} from ${duration(cell.start, 5)}`,
      cell.merged > 0 && `${count(cell.merged)} spans merged`,
    ];
  }
}
