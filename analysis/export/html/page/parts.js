// Tables from the parts of the report's JSON, whose times are nanoseconds. `null` is unknown.

const known = (format) => (value) => (value === null || value === undefined ? "unknown" : format(value));
const nanoseconds = known((ns) => duration(ns / 1000));
const bytes = known((value) => {
  const power = clamp(Math.floor(Math.log2(Math.abs(value) || 1) / 10), 0, 4);
  return `${Number((value / 1024 ** power).toPrecision(3))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
});
const MOST_ROWS = 300;

// A row with `minor` set belongs to the one above it.
function part(id, title, remark, headings, rows, ...below) {
  if (!rows.length && !below.length) return "";
  const table = element("table");
  const made = element("section", "card part",
    element("div", "title", element("h2", "", title), element("span", "muted", remark)),
    rows.length > 0 && element("div", "scroll", table),
    rows.length > MOST_ROWS && element("p", "reduced", `Detail reduced: ${MOST_ROWS} of ${count(rows.length)} rows are shown.`),
    ...below.map((text) => element("p", "notice", ...prose(text))));
  fillTable(table, headings, rows.slice(0, MOST_ROWS)).forEach((row, i) => row.classList.toggle("minor", !!rows[i].minor));
  made.id = id;
  return made;
}

const minor = (cells) => Object.assign(cells, { minor: true });

function shareOf(job, ns) {
  if (ns === null) return "unknown";
  const share = ns / 1000 / Math.max(1, job.active);
  const meter = element("i", "meter");
  meter.style.width = `${Math.min(1, share) * 120}px`;
  return element("span", "", meter, about(job) + percent(share));
}

function deviceRow(job, name, { count: tasks, device_ns: ns, low_ns: low, high_ns: high, flops }) {
  return [name, shareOf(job, ns), ns === null ? "" : `${nanoseconds(low)} to ${nanoseconds(high)}`,
    known(count)(tasks), ns === null || !tasks ? "" : nanoseconds(ns / tasks),
    flops && ns ? (flops / ns / 1000).toPrecision(3) : ""];
}

function shapeText({ type, types, inputs, outputs }) {
  const list = (shapes) => (shapes ?? []).map((shape) => JSON.stringify(shape)).join(" ");
  return `    ${type ?? ""} ${types.join(" ")} ${list(inputs)} → ${list(outputs)}`;
}

function devicePart(job) {
  const rows = job.device_operators.flatMap((operator) => [deviceRow(job, operator.name, operator),
    ...operator.shapes.slice(0, 5).map((shape) => minor(deviceRow(job, shapeText(shape), shape)))]);
  return part("device-time", "Device time", job.source === "task_log" ? "measured" : "estimated from the queues",
    ["Operator, and its shapes", "Share of the time", "Bounds", "Tasks", "Each", "TFLOPS"], rows,
    ...job.operator_advice.map(({ advice }) => advice));
}

function modulePart(job) {
  const modules = job.modules ?? [];
  const depth = ({ parent }) => (parent === null ? 0 : 1 + depth(modules[parent]));
  return part("modules", "Modules", "", ["Module", "Device time", "Host time", "Starved", "Tasks"],
    modules.map((node) => [
      "    ".repeat(depth(node)) + (node.module ? `${node.path} ${node.module}`.trim() : node.phase),
      shareOf(job, node.device_ns), nanoseconds(node.host_ns), nanoseconds(node.starved_ns), known(count)(node.count),
    ]));
}

function memoryPart({ tensor_memory: memory }) {
  if (!memory) return "";
  const owners = (list, key, by) => (list ?? []).filter((owner) => owner[key]).slice(0, 8)
    .map((owner) => minor([`    by ${by}: ${owner[key]}`, bytes(owner.bytes)]));
  const peak = memory.step_peak;
  return part("memory", "Tensors", "", ["", "Size"], [
    ["Allocated", bytes(memory.allocated_bytes)], ["Reserved", bytes(memory.reserved_bytes)], ["Peak", bytes(memory.peak_bytes)],
    ...owners(peak?.lines, "where", "line"), ...owners(peak?.operators, "name", "operator"), ...owners(peak?.modules, "module", "module"),
  ], ...(memory.leaks ?? []).map((leak) => `Leak: ${bytes(leak.bytes)} a step, made in ${leak.where ?? "unknown code"}, is never freed.`));
}

function otherParts(job) {
  return [
    part("kinds", "Kinds of step", "", ["Kind", "Steps", "Median", "p99", "Starved"],
      job.step_kinds.length < 2 ? [] : job.step_kinds.map((kind) =>
        [kind.name, count(kind.count), nanoseconds(kind.median_ns), nanoseconds(kind.p99_ns), about(job) + percent(kind.starved_fraction)])),
    part("ranges", "Ranges", "", ["Name", "Count", "Median", "p99", "Starved"], (job.ranges ?? []).map((range) =>
      [range.name, count(range.count), nanoseconds(range.median_ns), nanoseconds(range.p99_ns), about(job) + nanoseconds(range.starved_ns)])),
    memoryPart(job),
    part("collectives", "Collectives", "waits are estimates", ["Name", "Group", "Calls", "Bytes", "Waited", "Hidden by computing"],
      (job.collectives ?? []).map((each) => [each.name, each.group ?? "unknown", count(each.count), bytes(each.bytes),
        nanoseconds(each.wait_ns), known(percent)(each.hidden_fraction)]),
      ...(job.network?.bursts ?? []).map(({ summary }) => summary)),
    part("pipeline", "Dataset pipeline", "", ["Stage", "Queue", "Rows a second"], (job.pipeline ?? []).map((stage) =>
      [stage.stage + (stage.is_slowest ? " (the slow stage)" : ""),
        `${known((depth) => depth.toFixed(1))(stage.depth)} of ${known(count)(stage.capacity)}`,
        known((rate) => count(Math.round(rate)))(stage.rows_per_s)])),
    part("workers", "DataLoader workers", "", ["Pid", "Busy", "Blocked", "Preempted", "Idle", "Hottest line"],
      (job.workers ?? []).map((worker) => [String(worker.pid),
        ...[worker.busy_ns, worker.blocked_ns, worker.preempted_ns, worker.idle_ns].map(nanoseconds), worker.lines[0]?.where ?? ""])),
  ];
}

// Where the device is the limit, its time comes before the host's.
function showParts(job) {
  const device = [devicePart(job), modulePart(job)].filter(Boolean);
  const comesFirst = job.verdict === "device_bound";
  $("#device").replaceChildren(...(comesFirst ? device : []));
  $("#parts").replaceChildren(...(comesFirst ? [] : device), ...otherParts(job).filter(Boolean));
}
