// Steps as bars, stacked by cause.

const STEPS = { height: 170, left: 58, top: 14, bottom: 20, widestGap: 6 };

// [kind, its time in each step], from the bottom of a bar up. The rest of a bar is "busy".
function stepLayers(job, byHost) {
  const waits = job.communication ? [["collective", job.steps.communication]] : [];
  if (!byHost) return [...Object.entries(job.steps.starvedBy), ...waits];
  const weight = ([kind, times]) => (kind === "device_wait" ? -1 : sum(times));
  return Object.entries(job.steps.hostBy).sort((a, b) => weight(b) - weight(a));
}

// Where steps outnumber bars, a bar shows the longest of its steps, so no spike is lost.
function stepBars(job, from, to, mostBars) {
  const each = Math.ceil((to - from) / mostBars);
  const bars = [];
  for (let first = from; first < to; first += each) {
    const end = Math.min(first + each, to);
    let step = first;
    for (let i = first; i < end; i++) if (job.steps.active[i] > job.steps.active[step]) step = i;
    bars.push({ first, end, step });
  }
  return bars;
}

function drawStack(pen, job, layers, step, { x, width, base, scale }) {
  const height = job.steps.active[step] * scale;
  box(pen, "busy", x, base - height, width, height);
  for (const [kind, times] of layers) {
    base -= times[step] * scale;
    if (times[step]) box(pen, kind, x, base, width, times[step] * scale);
  }
}

class StepChart {
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.canvas = $("#steps canvas");
    this.view = new Viewport(this.canvas, $("#steps-reset"), STEPS.left, 8, this);
    $("#by-starved").onclick = () => this.stackBy(false);
    $("#by-host").onclick = () => this.stackBy(true);
    this.byHost = false;
  }

  show(job) {
    this.job = job;
    this.layers = stepLayers(job, this.byHost);
    $("#steps h2").textContent =
      job.stepSource === "none" ? "Windows of time (no steps were found)" : "Steps";
    this.view.reset(job.steps.index.length);
  }

  stackBy(byHost) {
    this.byHost = byHost;
    this.layers = stepLayers(this.job, byHost);
    $("#by-host").setAttribute("aria-pressed", byHost);
    $("#by-starved").setAttribute("aria-pressed", !byHost);
    this.view.redraw();
  }

  mark(step) {
    const { from, to, span } = this.view;
    this.chosen = step;
    if (step + 1 <= from || step >= to) this.view.show(step - span / 2, step + span / 2);
    else this.view.redraw();
  }

  draw() {
    const { job, view } = this;
    const pen = penFor(this.canvas, STEPS.height);
    const base = STEPS.height - STEPS.bottom;
    const end = Math.min(Math.ceil(view.to), view.whole);
    this.bars = stepBars(job, Math.floor(view.from), end, Math.ceil(view.width / 2));
    const tallest = Math.max(1, largest(this.bars.map(({ step }) => job.steps.active[step])));
    const scale = (base - STEPS.top) / tallest;

    for (const time of ticks(0, tallest, 4)) {
      box(pen, "line", STEPS.left, Math.round(base - time * scale), view.width, 1);
      label(pen, time ? duration(time) : "0", STEPS.left - 8, base - time * scale,
        { align: "right" });
    }
    for (const step of ticks(Math.floor(view.from), end - 1, view.width / 80)) {
      const x = view.x(step + 0.5);
      if (x >= STEPS.left) label(pen, `${job.steps.index[step]}`, x, base + 13, { align: "center" });
    }
    pen.save();
    pen.rect(STEPS.left, 0, view.width, STEPS.height);
    pen.clip();
    for (const bar of this.bars) this.drawBar(pen, bar, base, scale, false);
    const chosen = this.barAt(this.chosen);
    if (chosen) this.drawBar(pen, chosen, base, scale, true);
    pen.restore();
    this.explain();
  }

  drawBar(pen, { first, end, step }, base, scale, outlined) {
    const left = Math.round(this.view.x(first));
    const room = Math.round(this.view.x(end)) - left;
    const gap = room < 4 ? 0 : clamp(Math.round(room / 8), 1, STEPS.widestGap);
    const x = left + Math.floor(gap / 2);
    const width = room - gap;
    if (outlined) {
      const height = this.job.steps.active[step] * scale;
      box(pen, "ink", x - 2, base - height - 2, width + 4, height + 7);
    }
    drawStack(pen, this.job, this.layers, step, { x, width, base, scale });
    if (this.job.steps.slow[step] !== null) {
      const y = base - this.job.steps.active[step] * scale - 7;
      label(pen, "▾", x + width / 2, y, { align: "center", ink: colour("bad") });
    }
  }

  explain() {
    const each = this.bars[0].end - this.bars[0].first;
    const kinds = this.layers.map(([kind]) => kind).concat(this.byHost ? [] : ["busy"]);
    const remark = this.byHost
      ? "What the launch path did, whether or not the NPU was waiting"
      : about(this.job) && "Starved times are estimates";
    $("#steps .legend").replaceChildren(...kinds.map((kind) => keyed(kind)),
      element("span", "muted", remark));
    $("#steps .reduced").textContent = each > 1
      ? `Detail reduced: each bar is the longest of ${count(each)} steps. Zoom in to see them all.`
      : "";
  }

  barAt(at) {
    return this.bars.find(({ first, end }) => at >= first && at < end);
  }

  describe(at) {
    const { job } = this;
    const step = this.barAt(at)?.step;
    if (step === undefined) return null;
    const mark = this.byHost ? "" : about(job);
    return [
      `${capital(stepWord(job))} ${job.steps.index[step]}: ${duration(job.steps.active[step])}`,
      ...this.layers.filter(([, times]) => times[step])
        .map(([kind, times]) => keyed(kind, `${kindLabel(kind)} ${mark}${duration(times[step])}`)),
      job.steps.slow[step] && `Slow: ${job.steps.slow[step]}`,
    ];
  }

  choose(at) {
    const step = this.barAt(at)?.step;
    if (step !== undefined) this.onChoose(step);
  }
}
