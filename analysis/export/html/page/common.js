// What every view uses. Times are microseconds. Text reaches the page only as text nodes.

const $ = (selector) => document.querySelector(selector);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);
const clamp = (number, least, most) => Math.max(least, Math.min(most, number));
const count = (number) => number.toLocaleString("en-US");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== "" && child !== false));
  return made;
}

async function openParcel(id) {
  const packed = Uint8Array.from(atob(document.getElementById(id).text), (c) => c.charCodeAt(0));
  const inflated = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(inflated).json();
}

function duration(us, digits = 3) {
  const [scale, unit] = us >= 999500 ? [1e6, "s"] : us >= 999.5 ? [1e3, "ms"] : [1, "µs"];
  return `${Number((us / scale).toPrecision(digits))} ${unit}`;
}

function percent(share) {
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

// Only the device's own task log is exact; every other starved time gets this mark.
const about = (job) => (job.source === "task_log" ? "" : "≈ ");
const stepWord = (job) => (job.stepSource === "none" ? "window" : "step");
const capital = (text) => text[0].toUpperCase() + text.slice(1);

const MEANINGS = {
  host_code: "running the job's own code",
  preempted: "runnable while something else had its CPU",
  throttled: "stopped by its cgroup's CPU quota",
  interrupts: "interrupted",
  memory: "in page faults, reclaim, compaction or migration",
  io: "in a file, terminal or socket call",
  input: "waiting for another process to deliver",
  gil: "waiting for Python's GIL",
  lock: "waiting for another thread",
  gc: "in Python's garbage collector",
  sleep: "in a timed sleep",
  sync: "refilling a queue that a sync had drained",
  copy: "in a blocking copy",
  alloc: "in a device allocation",
  compile: "compiling an operator",
  forwarder: "done, but the driver's forwarder was late",
  unknown: "not observed",
  profiler: "in msprof-bpf's own probes",
  device_wait: "waiting for the NPU",
  no_work: "waiting for a request",
  waiting: "waiting for another thread's work",
};

const kindLabel = (kind) => ({ busy: "not starved", collective: "communication wait" })[kind] ?? kind;

const colours = new Map();

function colour(name) {
  if (!colours.has(name)) {
    colours.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`).trim());
  }
  return colours.get(name);
}

function painted(made, kind) {
  made.style.background = `var(--${kind})`;
  return made;
}

function keyed(kind, text = kindLabel(kind)) {
  const made = element("span", "", painted(element("i", "swatch"), kind), text);
  made.title = MEANINGS[kind] ?? "";
  return made;
}

function fillTable(table, headings, rows) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const body = element("tbody");
  for (const cells of rows) body.append(row("td", cells));
  table.replaceChildren(element("thead", "", row("th", headings)), body);
  return [...body.rows];
}

// What stands between backticks is set as code.
function prose(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? element("code", "", part) : part));
}

// Hides an element whose text is empty.
function showText(target, text) {
  target.textContent = text;
  target.hidden = !text;
}

// Without lines, hides the tooltip.
function tooltip(event, lines) {
  const tip = $("#tooltip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", "", line)));
  const x = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20);
  const below = event.clientY + 18;
  const y = below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 10;
  tip.style.transform = `translate(${x}px, ${y}px)`;
}

function explainOnHover(target, lines) {
  target.onpointermove = (event) => tooltip(event, lines(event));
  target.onpointerleave = () => tooltip();
}
