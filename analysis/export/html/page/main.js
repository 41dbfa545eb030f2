// Holds the chosen job and step, and ties the views together.

class Report {
  constructor(summary) {
    this.summary = summary;
    this.jobs = summary.jobs.map((job, number) => ({ ...job, number }));
    this.timeline = new Timeline(summary.kinds);
    this.together = new RankTimeline(this.jobs, summary.kinds, (job) => this.chooseJob(job));
    this.chart = new StepChart(async (step) => {
      await this.chooseStep(step);
      $("#timeline").scrollIntoView({ block: "nearest" });
    });
    this.listen();
  }

  listen() {
    const { jobs } = this;
    const choice = $("#job-choice");
    choice.hidden = jobs.length < 2;
    choice.append(...jobs.map((job) => new Option(job.name)));
    choice.onchange = () => this.chooseJob(jobs[choice.selectedIndex]);
    $("#step-previous").onclick = () => this.walk(-1);
    $("#step-next").onclick = () => this.walk(1);
    $("#step-slowest").onclick = () => {
      const { active } = this.job.steps;
      this.chooseStep(active.indexOf(largest(active)));
    };
    onkeydown = (event) => {
      const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (direction && !event.altKey && !event.target.matches("select, input")) this.walk(direction);
    };
    onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => this.redraw();
  }

  async chooseJob(job) {
    const sameStep = job.steps.index.indexOf(this.job?.steps.index[this.step]);
    this.job = job;
    document.title = `${job.sentence} · msprof-bpf`;
    $("#job-choice").selectedIndex = job.number;
    $("footer").textContent = `Made by msprof-bpf ${this.summary.version}. ≈ marks an estimate. ` +
      (job.cost === null
        ? "The cost of recording is unknown."
        : `Recording took an estimated ${percent(job.cost)} of the launch path's time.`);
    showVerdict(job);
    showWaits(job);
    showFlame(job);
    showOperators(job);
    showParts(job);
    this.showRanks();
    $("#steps").hidden = $("#timeline").hidden = !job.steps.index.length;
    if (!job.steps.index.length) {
      $("#together").hidden = true;
      return;
    }
    this.chart.show(job);
    await this.chooseStep(sameStep < 0 ? job.typical : sameStep);
  }

  showRanks() {
    showRanks(this.jobs, this.job, async (job) => {
      await this.chooseJob(job);
      $("#verdict").scrollIntoView();
    });
  }

  async chooseStep(step) {
    this.step = step;
    $("#step-previous").disabled = this.neighbour(-1) === undefined;
    $("#step-next").disabled = this.neighbour(1) === undefined;
    this.chart.mark(step);
    await Promise.all([this.timeline.show(this.job, step), this.together.show(this.job, step)]);
  }

  // The nearest step with a timeline.
  neighbour(direction) {
    const { allowances } = this.job;
    let step = this.step + direction;
    while (allowances[step] === 0) step += direction;
    return allowances[step] && step;
  }

  walk(direction) {
    const step = this.neighbour(direction);
    if (step !== undefined) this.chooseStep(step);
  }

  redraw() {
    colours.clear();
    this.showRanks();
    if (!this.job.steps.index.length) return;
    this.chart.view.redraw();
    this.timeline.view.redraw();
    if (!$("#together").hidden) this.together.view.redraw();
  }
}

async function start() {
  const summary = await openParcel("summary");
  const hosts = new Set(summary.jobs.map(({ host }) => host).filter(Boolean));
  $("#origin").textContent = [...hosts].join(", ");
  showConclusion(summary.conclusion);
  showNotes(summary);
  showText($("#status"), summary.jobs.length ? "" : "No NPU job was recorded.");
  if (!summary.jobs.length) return;
  const report = new Report(summary);
  await report.chooseJob(report.jobs[summary.culprit]);
}

try {
  await start();
} catch (error) {
  showText($("#status"), `Cannot open the report (${error.message}). Get the whole file again, ` +
    "and use Chrome 111, Firefox 113, Safari 16.4 or later.");
}
document.body.dataset.ready = "";
