// The chosen function: its source with the cost of each line, its callers and its callees.

const chosenFunction = () => (chosen("function") ? functionById.get(Number(chosen("function"))) : undefined);

// An edge is [caller, callee, calls, the inclusive cost of each event...].
function neighbourTable(title, row, ownEnd, allCount) {
  const event = chosenEvent();
  const rows = run.edges.filter((edge) => edge[ownEnd] === row.id)
    .map((edge) => ({...functionById.get(edge[1 - ownEnd]), calls: edge[2], cost: edge[3 + event]}));
  const columns = [
    {title, isName: true, value: (it) => it.name, link: openFunction},
    {title: "Calls", value: (it) => it.calls},
    {title: `Inclusive ${run.events[event].name}`, value: (it) => it.cost, total: inclusiveCost(row)},
  ];
  const leftOut = allCount > rows.length ? `${whole(allCount - rows.length)} more cost too little for this page.` : "";
  return make("div", title.toLowerCase(),
              rows.length ? sortableTable(title.toLowerCase(), columns, rows, "2down") : `No ${title.toLowerCase()}. `,
              make("p", "hint", leftOut));
}

// `costs` is by line number.
function sourceTable(file, costs, total) {
  const numbers = new Set();
  for (const line of costs.keys()) {
    for (let near = line - run.sourceMargin; near <= line + run.sourceMargin; near++) {
      if (near === line || near in file.text) numbers.add(near);
    }
  }
  const column = {value: (line) => costs.get(line) || 0, text: (cost) => (cost ? whole(cost) : ""), total};
  const lines = [...numbers].sort((a, b) => a - b).map((line) =>
    make("tr", numbers.has(line - 1) ? "" : "after-gap", cellOf(column, line), make("td", "faint", String(line)),
         make("td", "code", file.text[line] || "")));
  return make("div", "source", make("pre", "faint", `${file.path}${file.remark ? ` (${file.remark})` : ""}`),
              make("table", "", make("tbody", "", ...lines)));
}

// A line is [file, number, the cost of each event...]. Inlined code brings in other files.
function sourceViews(row) {
  const byFile = new Map();
  for (const [file, line, ...costs] of run.lines[row.id] || []) {
    if (!byFile.has(file)) byFile.set(file, new Map());
    byFile.get(file).set(line, costs[chosenEvent()]);
  }
  const cost = ([, costs]) => sumOf([...costs.values()], (it) => it);
  const views = [...byFile].sort((a, b) => cost(b) - cost(a))
    .map(([file, costs]) => sourceTable(run.files[file], costs, selfCost(row)));
  const why = row.hasLines ? "Its lines cost too little for this page; mpigrind report RUN --annotate=FILE shows them."
                           : "It has no costs by line, which need code that was compiled with -g.";
  return views.length ? views : [make("p", "hint", why)];
}

function drawFunction() {
  const row = chosenFunction();
  if (!row || !run.events.length) return show("function", []);
  const {name, total} = run.events[chosenEvent()];
  const links = make("p", "links", ...(run.contexts.length ? [link("See it in the flame graph", {at: "flame"})] : []),
                     link("Close", {function: "", at: "functions"}));
  const neighbours = make("div", "", neighbourTable("Callers", row, 1, row.callerCount),
                          neighbourTable("Callees", row, 0, row.calleeCount));
  show("function", [make("h3", "name", `${row.name} (${row.home})`), links,
                    make("div", "finding", make("div", "", ...sourceViews(row)), neighbours)],
       `Self ${name} ${whole(selfCost(row))} (${share(selfCost(row), total)}), ` +
       `inclusive ${whole(inclusiveCost(row))} (${share(inclusiveCost(row), total)}), ` +
       `in ${counted(row.totals[0], "call")}.`);
}

function startFunction() {
  drawOnChange(["event", "function", ...tableKeys("callers"), ...tableKeys("callees")], drawFunction);
}
