// The plain lists of a job.

function showOperators(job) {
  const { operators, operatorCount } = job;
  $("#operators").hidden = !operators.length;
  fillTable($("#operators table"), ["Name", "Tasks", "Device time", "Gap before", "Each", "Starved before it"],
    operators.map((operator) => [
      operator.name + (operator.shared ? " (shares a kernel with another operator)" : ""),
      count(operator.count),
      operator.device === null ? "unknown" : about(job) + duration(operator.device),
      duration(operator.host),
      duration(operator.host / operator.count),
      about(job) + duration(operator.starved),
    ]));
  $("#operators .reduced").textContent = operatorCount > operators.length
    ? `Detail reduced: ${count(operators.length)} of ${count(operatorCount)} operators are shown.`
    : "";
}

function showWaits(job) {
  $("#waits").hidden = !job.waits.length;
  fillTable($("#waits table"), ["Thread", "Id", "State, and the stack from its innermost frame on"],
    job.waits.map(([thread, id, state, stack]) => [thread, id,
      element("div", "", state, stack.length > 0 && element("pre", "", [...stack].reverse().join("\n")))]));
}

function showNotes({ notes, complete, lostEvents }) {
  $("#notes").hidden = !notes.length;
  $("#notes ul").replaceChildren(...notes.map((note) => element("li", "", ...prose(note))));
  showText($("#damage"), complete && !lostEvents ? "" : [
    "The recording is incomplete.",
    lostEvents ? `${count(lostEvents)} events were lost.` : "",
    "See the notes at the end.",
  ].join(" "));
}
