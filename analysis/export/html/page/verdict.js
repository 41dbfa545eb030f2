// The verdict, its figures, and the causes with their advice.

// As in the text report: smaller losses and causes get no advice.
const LOSS_THAT_MATTERS = 0.1;
const ADVICE_SHARE = 0.15;
const LISTED_SHARE = 0.01;

const SOURCES = {
  task_log: "measured by the device's task log",
  queue: "estimated from queue samples",
  counters: "estimated from device counters",
  syncs: "bounds proven by syncs",
};

const STEP_SOURCES = { inferred: "inferred", framework: "from the framework", marker: "from marks", operator: "by operator" };

function badge(job) {
  return element("span", `badge ${job.verdict}`, job.verdict.replaceAll("_", " "));
}

// The job's time as one bar: starved by cause, then communication, then the rest.
function splitBar(job, labelled) {
  const rest = job.active - job.starved - job.communication;
  const parts = [
    ...job.causes.map(({ cause, time }) => [cause, cause, time]),
    ["collective", "communication wait", job.communication],
    ["busy", job.source === "syncs" ? "not known to be starved" : "NPU at work", rest],
  ];
  const bar = element("div", "split");
  for (const [kind, name, time] of parts.filter((part) => part[2] > 0)) {
    const share = time / job.active;
    const text = labelled && share > 0.08 && `${name} ${percent(share)}${share > 0.2 ? " of the time" : ""}`;
    const part = painted(element("span", kind, text), kind);
    part.style.width = `${100 * share}%`;
    explainOnHover(part, () => [name, `${about(job)}${percent(share)} of the time`]);
    bar.append(part);
  }
  return bar;
}

function figures(job) {
  if (!job.active) return [];
  const share = (time) => percent(time / job.active);
  const steps = job.steps.index.length;
  const rows = [
    ["NPU starved", about(job) + percent(job.starvedShare),
      `${percent(job.low)} to ${percent(job.high)}`, SOURCES[job.source]],
    job.communication > 0 && ["Communication", about(job) + share(job.communication),
      duration(job.communication), "waiting in collectives"],
    job.graphUpdate > 0 && ["Graph updates", `≤ ${share(job.graphUpdate)}`,
      duration(job.graphUpdate), "replays may have waited"],
    job.stepSource !== "none" && ["Median step", duration(job.median), `p99 ${duration(job.p99)}`,
      `${count(steps)} step${steps === 1 ? "" : "s"}, ${STEP_SOURCES[job.stepSource]}`],
    ["Time covered", duration(job.active), `${count(job.submissions)} submissions`,
      job.noWork ? `without ${duration(job.noWork)} of no work` : "\u00a0"],
  ];
  return rows.filter(Boolean).map(([name, value, ...notes]) =>
    element("div", "", element("dt", "", name),
      element("dd", "", element("b", "", value), ...notes.map((n) => element("small", "", n)))));
}

function causeRow(job, { cause, time, culprit, lines, advice, gain }, position) {
  const share = time / Math.max(1, job.starved);
  const advised = advice && job.high >= LOSS_THAT_MATTERS && (!position || share >= ADVICE_SHARE);
  return element("li", "",
    element("b", "", keyed(cause)),
    element("span", "", element("b", "", percent(share)),
      element("span", "muted", ` of starved · ${about(job)}${duration(time)}`)),
    element("div", "",
      culprit || element("span", "muted", MEANINGS[cause]),
      ...lines.map(([where, own]) =>
        element("div", "muted", `${percent(own / Math.max(1, job.starved))} in ${where}`)),
      advised && element("p", "advice", element("b", "", "Advice"), ...prose(`${advice} ${gain}`))));
}

function showVerdict(job) {
  const listed = job.causes.filter(({ time }, i) => !i || time >= LISTED_SHARE * job.starved);
  $("#verdict").hidden = false;
  $("#verdict-badge").replaceChildren(badge(job));
  $("#verdict-sentence").textContent = job.sentence;
  $("#job-name").textContent = job.host ? `${job.name} on ${job.host}` : job.name;
  $("#figures").replaceChildren(...figures(job));
  $("#split").replaceChildren(job.active ? splitBar(job, true) : "");
  $("#causes").replaceChildren(...listed.map((total, i) => causeRow(job, total, i)));
}
