// All ranks on one clock, over the time of the chosen step.

const TOGETHER = { room: 640, tallest: 20, shortest: 2, labelled: 9, mostSteps: 8 };

// What a job's device did: starved by the cause on its launch path, waiting for peers, or at work.
function deviceCells(lanes, shift) {
  const cellsOf = (type) => lanes.find((lane) => lane.type === type)?.cells ?? [];
  const path = cellsOf("path");
  const cells = [];
  let first = 0;
  for (const cell of cellsOf("device")) {
    const isKnown = cell.kind !== "unknown" && cell.kind !== "no_work";
    cells.push({ ...cell, kind: isKnown ? "busy" : cell.kind, share: 1 });
    while (first < path.length && path[first].end <= cell.start) first++;
    for (let at = first; isKnown && cell.value && path[at]?.start < cell.end; at++) {
      const [start, end] = [Math.max(cell.start, path[at].start), Math.min(cell.end, path[at].end)];
      cells.push({ ...path[at], start, end, share: cell.value / 100, isStarved: true });
    }
  }
  cells.push(...cellsOf("communication").map((cell) => ({ ...cell, kind: "collective", share: 1 })));
  return cells.map((cell) => ({ ...cell, start: cell.start + shift, end: cell.end + shift }));
}

class RankTimeline {
  constructor(jobs, kinds, onChoose) {
    Object.assign(this, { jobs, kinds, onChoose, rows: [] });
    this.canvas = $("#together canvas");
    this.view = new Viewport(this.canvas, $("#together-reset"), TIMELINE.left, TIMELINE.leastSpan, this);
    this.pitch = clamp(Math.floor(TOGETHER.room / jobs.length), TOGETHER.shortest, TOGETHER.tallest);
  }

  async loadRow(job, from, to) {
    const { start, active, noWork } = job.steps;
    const steps = [...start.keys()].filter((step) =>
      job.allowances[step] && start[step] < to && start[step] + active[step] + noWork[step] > from);
    const cells = [];
    for (const step of steps.slice(0, TOGETHER.mostSteps)) {
      cells.push(...deviceCells(await loadLanes(job, step, this.kinds), start[step] - from));
    }
    return cells;
  }

  async show(chosen, step) {
    const { jobs } = this;
    if (jobs.length < 2) return;
    const request = (this.request = {});
    const from = chosen.steps.start[step];
    const length = Math.max(1, chosen.steps.active[step] + chosen.steps.noWork[step]);
    const rows = await Promise.all(jobs.map((job) => this.loadRow(job, from, from + length)));
    if (request !== this.request) return;
    Object.assign(this, { rows, chosen });
    const adrift = jobs.filter((job) => !job.linedUp && job.host !== chosen.host).length;
    const blank = rows.filter((cells) => !cells.length).length;
    $("#together").hidden = false;
    $("#together h2").textContent =
      `All ranks during ${stepWord(chosen)} ${chosen.steps.index[step]} of ${jobLabel(chosen)}`;
    $("#together .legend").replaceChildren(
      ...[...new Set(rows.flatMap((cells) => cells.map(({ kind }) => kind)))].map((kind) => keyed(kind)));
    $("#together .reduced").textContent = [
      adrift && `${adrift} ranks are placed by their hosts' wall clocks, which may differ.`,
      blank && `${blank} ranks have no timeline for this time.`,
    ].filter(Boolean).join(" ");
    this.view.reset(length);
  }

  draw() {
    const { view, pitch } = this;
    const bottom = TIMELINE.top + pitch * this.rows.length;
    const pen = penFor(this.canvas, bottom + 6);
    const height = pitch > 4 ? pitch - 1 : pitch;
    drawTimeAxis(pen, view, bottom);
    this.rows.forEach((cells, row) => {
      const [job, y] = [this.jobs[row], TIMELINE.top + row * pitch];
      const ink = colour(job === this.chosen ? "accent" : "muted");
      if (pitch >= TOGETHER.labelled || job === this.chosen) {
        label(pen, `${jobLabel(job)} ${job.host ?? ""}`, 0, y + height / 2, { ink, room: view.left - 8 });
      }
      for (const { start, end, kind, share } of cells) {
        if (end < view.from || start > view.to) continue;
        const x = view.x(Math.max(start, view.from));
        box(pen, kind, x, y + height * (1 - share), view.x(Math.min(end, view.to)) - x, height * share);
      }
    });
  }

  rowAt(y) {
    return Math.floor((y - TIMELINE.top) / this.pitch);
  }

  describe(at, y) {
    const row = this.rowAt(y);
    const cell = this.rows[row]?.findLast(({ start, end }) => start <= at && at < end);
    return cell && [
      jobLabel(this.jobs[row]),
      cell.isStarved ? `starved for ≈ ${percent(cell.share)}: ${stateText(cell)}` : kindLabel(cell.kind),
      cell.where && `in ${cell.where}`,
    ];
  }

  choose(_, y) {
    const job = this.jobs[this.rowAt(y)];
    if (job) this.onChoose(job);
  }
}
