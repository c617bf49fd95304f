// The tables of functions, MPI calls and data structures.

const openFunction = (row) => ({function: row.id, at: "function"});
const nameColumns = (name, home) => [{title: name, isName: true, value: (row) => row.name},
                                     {title: home, isName: true, value: (row) => row.home}];
const selfCost = (row) => row.totals[1 + 2 * chosenEvent()];
const inclusiveCost = (row) => row.totals[2 + 2 * chosenEvent()];

function spreadColumns(event) {
  const [min, max, busiest] = [0, 1, 2].map((i) => (row) => row.spreads[event][i]);
  const mean = (row) => row.totals[1 + 2 * event] / run.countedRanks;
  const meaning = "Self cost on one rank";
  return [
    {title: "Min", value: min, text: brief, meaning},
    {title: "Mean", value: mean, text: brief, meaning},
    {title: "Max", value: max, text: brief, meaning},
    {title: "On", value: (row) => (min(row) === max(row) ? -1 : busiest(row)),
     text: (rank) => (rank < 0 ? "-" : String(rank)), meaning: "The rank that has the maximum; - if all are equal"},
    {title: "Imbalance", value: (row) => (mean(row) ? max(row) / mean(row) : 0), order: (row) => max(row) - mean(row),
     text: (value) => (value ? value.toFixed(2) : "-"),
     meaning: "The maximum over the mean; 1.00 is even. It sorts by their difference, which is the cost of waiting."},
  ];
}

function drawFunctions() {
  if (!run.functions.length || !run.events.length) return show("functions", []);
  const event = chosenEvent();
  const {name, meaning, total} = run.events[event];
  const self = (row) => row.totals[1 + 2 * event];
  const inclusive = (row) => row.totals[2 + 2 * event];
  const percent = (value) => share(value, total);
  // A large job's sums, written out, would push the imbalance off the page.
  const sum = total >= 1e11 ? brief : whole;
  const columns = [
    ...nameColumns("Function", "File"),
    {title: `Self ${name}`, value: self, text: sum, meaning: "The cost of the function's own code"},
    {title: "%", value: self, text: percent, total},
    {title: "Inclusive", value: inclusive, text: sum, meaning: "With all that it calls"},
    {title: "%", value: inclusive, text: percent, total},
    {title: "Calls", value: (row) => row.totals[0], text: sum},
    ...(run.countedRanks > 1 ? spreadColumns(event) : []),
  ];
  columns[0].link = openFunction;
  const rows = run.functions.filter((row) => contains(`${row.name} ${row.home}`, chosen("filter")));
  show("functions", [sortableTable("functions", columns, rows, "2down", (row) => row === chosenFunction())],
       `${name} is ${meaning}: ${whole(total)} over all ranks. Click a title to sort, and a function for its source.`);
}

function drawMpiCalls() {
  const columns = [
    ...nameColumns("Function", "Called at"),
    ...["Calls", "Bytes sent", "Bytes received"].map((title, i) => ({title, value: (row) => row.totals[i]})),
    {title: "Wall time, all ranks", value: (row) => row.totals[3], text: (ns) => `${(ns / 1e9).toFixed(4)} s`,
     total: sumOf(run.mpiCalls, (row) => row.totals[3])},
  ];
  show("mpi", run.mpiCalls.length ? [sortableTable("mpi", columns, run.mpiCalls, "5down")] : []);
}

function drawData() {
  const columns = nameColumns("Name", "Kind");
  run.events.forEach(({name, meaning}, i) => {
    const total = sumOf(run.data, (row) => row.totals[i]);
    if (total) columns.push({title: name, meaning, total, value: (row) => row.totals[i]});
  });
  const misses = columns.findIndex((column) => column.title === "D1mr");
  show("data", run.data.length ? [sortableTable("data", columns, run.data, `${Math.max(misses, 0)}down`)] : [],
       "Accesses and misses. Heap blocks go by the line that allocated them, and globals by their symbol.");
}

function startCosts() {
  drawOnChange(["event", "filter", "function", ...tableKeys("functions")], drawFunctions);
  drawOnChange(tableKeys("mpi"), drawMpiCalls);
  drawOnChange(tableKeys("data"), drawData);
}
