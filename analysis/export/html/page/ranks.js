// Ranks side by side, on common scales.

const STRIP_HEIGHT = 26;

const jobLabel = (job) => (job.rank < 0 ? `pid ${job.pid}` : `rank ${job.rank}`);

// As in the text report: paragraphs of a sentence and the lines that back it up.
function showConclusion(text) {
  const paragraphs = text.split("\n\n").filter(Boolean).map((paragraph) => {
    const [sentence, ...lines] = paragraph.split("\n");
    return element("div", "", element("h2", "", sentence),
      lines.length > 0 && element("pre", "", lines.join("\n")));
  });
  $("#conclusion").hidden = !paragraphs.length;
  $("#conclusion").replaceChildren(...paragraphs);
}

function drawStrip(canvas, job, tallest) {
  const pen = penFor(canvas, STRIP_HEIGHT);
  const steps = job.steps.index.length;
  const layers = stepLayers(job, false);
  const x = (step) => Math.round((step / steps) * canvas.clientWidth);
  for (const { first, end, step } of stepBars(job, 0, steps, canvas.clientWidth)) {
    const room = x(end) - x(first);
    drawStack(pen, job, layers, step, {
      x: x(first), width: room > 3 ? room - 1 : room,
      base: STRIP_HEIGHT, scale: STRIP_HEIGHT / tallest,
    });
  }
}

function rankRow(job) {
  const [main] = job.causes;
  const matters = main && job.high >= LOSS_THAT_MATTERS && job.starved > job.communication;
  return [
    element("span", "", element("b", "", jobLabel(job)), element("div", "muted", job.host ?? "")),
    badge(job),
    job.stepSource === "none" ? "no steps" : duration(job.median),
    job.active ? about(job) + percent(job.starvedShare) : "unknown",
    splitBar(job, false),
    element("canvas"),
    matters ? keyed(main.cause, [main.cause, main.culprit].filter(Boolean).join(": ")) : "",
  ];
}

function showRanks(jobs, chosen, onChoose) {
  $("#ranks").hidden = jobs.length < 2;
  if (jobs.length < 2) return;
  const headings = ["Job", "Verdict", "Median step", "Starved", "Time", "Steps", "Starved by"];
  const tallest = Math.max(1, largest(jobs.map((job) => largest(job.steps.active))));
  const rows = fillTable($("#ranks table"), headings, jobs.map(rankRow));
  const kinds = new Set(jobs.flatMap((job) => job.causes.map(({ cause }) => cause)));
  rows.forEach((row, i) => {
    row.setAttribute("aria-current", jobs[i] === chosen);
    row.onclick = () => onChoose(jobs[i]);
    drawStrip(row.querySelector("canvas"), jobs[i], tallest);
  });
  $("#ranks .legend").replaceChildren(...[...kinds].map((kind) => keyed(kind)),
    keyed("collective"), keyed("busy"));
}
