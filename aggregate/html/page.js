// Draws the HTML report from the JSON value in the page. Text from the run only ever becomes text nodes.
"use strict";

const run = JSON.parse(document.getElementById("run").textContent);
const functionById = new Map(run.functions.map((row) => [row.id, row]));
const PAGE_ROWS = 12;
const FLAME_HEIGHT = 20;
const HEAT_HEIGHT = 16;
let event = run.event;

const find = (selector) => document.querySelector(selector);
const whole = (number) => Math.round(number).toLocaleString("en-US");
const compact = new Intl.NumberFormat("en-US", {notation: "compact", maximumSignificantDigits: 3});
const brief = (number) => compact.format(number).replace("K", "k").replace("B", "G");
const share = (part, total) => (total ? `${((100 * part) / total).toFixed(1)}%` : "-");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) element.append(child);
  return element;
}

// Fills a section, or hides it when it has nothing to show.
function show(id, children, hint = "") {
  const section = document.getElementById(id);
  section.hidden = !children.length;
  section.querySelector(".body").replaceChildren(...children);
  if (hint) section.querySelector(".hint").textContent = hint;
}

function addTip(element, describe) {
  const tip = find("#tip");
  element.onmousemove = (pointer) => {
    tip.textContent = describe(pointer);
    tip.hidden = false;
    tip.style.left = `${Math.max(0, Math.min(pointer.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(pointer.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
  };
  element.onmouseleave = () => (tip.hidden = true);
}

function binName(bin) {
  const first = bin * run.ranksPerBin;
  const last = Math.min(first + run.ranksPerBin, run.rankCount) - 1;
  return first === last ? `rank ${first}` : `ranks ${first}-${last}`;
}

// Findings

function frameText(frame) {
  const place = frame.line ? `${frame.file}:${frame.line}` : `in ${frame.object}+0x${frame.offset.toString(16)}`;
  return `${frame.function} (${place})${frame.inlined ? ", inlined" : ""}`;
}

function stackText(stack) {
  return stack.map((frame, i) => `  ${i ? "by" : "at"} ${frameText(frame)}`).join("\n");
}

function excerptOf(finding, frame) {
  const lines = finding.excerpt.split("\n").slice(0, -1).map((text, i) => {
    const number = finding.excerpt_line + i;
    return make("pre", number === frame.line ? "marked" : "", `${String(number).padStart(5)} | ${text}`);
  });
  return make("div", "excerpt", Object.assign(make("pre", "faint", frame.file), {title: frame.path}), ...lines);
}

function findingView(finding, index) {
  const titles = {allocated: "The block was allocated", freed: "The block was freed",
                  origin: "The value comes from", posted: "The operation was posted",
                  opened: "The descriptor was opened", closed: "The descriptor was closed",
                  peer: "The other call was made", sent: "The value was sent"};
  const titleOf = (related) => (titles[related.what] ?? related.what) +
                               ("rank" in related ? ` (rank ${related.rank})` : "");
  const frame = finding.stack[Math.max(finding.own_frame, 0)];
  const amount = finding.leaked_blocks
    ? `${counted(finding.leaked_bytes, "byte")} in ${counted(finding.leaked_blocks, "block")}`
    : counted(finding.count, "time");
  const job = finding.job ? ` of job ${finding.job}` : "";
  const paragraphs = [finding.headline, stackText(finding.stack), finding.detail,
                      ...finding.related.map((it) => `${titleOf(it)}:\n${stackText(it.stack)}`)];
  const body = make("div", "finding", make("pre", "", paragraphs.filter(Boolean).join("\n")));
  if (finding.excerpt && frame) body.append(excerptOf(finding, frame));
  const view = make("details", "",
    make("summary", "", make("b", finding.severity === "error" ? "error" : "warning", finding.kind),
         make("span", "name", frame ? frameText(frame) : ""),
         make("span", "faint", `${finding.severity} on ranks ${finding.ranks}${job}, ${amount}`)),
    body);
  view.open = index < 3;
  return view;
}

function drawFindings() {
  const list = make("div", "");
  run.findings.forEach((finding, index) => list.append(findingView(finding, index)));
  const none = run.tool === "memcheck" ? [make("p", "hint", "None.")] : [];
  show("findings", run.findings.length ? [list] : none);
}

// Tables. A column has a title and a value, and may have: text, for its cell; isName; and total, for a bar.

function cellOf(column, row) {
  const value = column.value(row);
  const text = column.text ?? (column.isName ? String : whole);
  const cell = make("td", column.isName ? "left name" : "", text(value));
  if (column.isName || text === brief) cell.title = column.isName ? value : whole(value);
  if (column.total) {
    const percent = Math.min(100, (100 * value) / column.total);
    cell.style.background = `linear-gradient(to left, var(--bar) ${percent}%, transparent ${percent}%)`;
  }
  return cell;
}

// `state` holds the sort order and the number of rows, so that they outlast a change of event or filter.
function sortableTable(columns, rows, state) {
  const holder = make("div", "");
  const redraw = (change) => {
    Object.assign(state, change);
    const {value} = columns[state.column];
    const sign = state.isRising ? 1 : -1;
    const sorted = [...rows].sort((a, b) => sign * ((value(a) > value(b)) - (value(a) < value(b))));
    const titles = columns.map((column, index) => {
      const button = make("button", "", column.title);
      button.title = column.meaning ?? "";
      button.onclick = () => redraw({column: index, isRising: index === state.column ? !state.isRising : !!column.isName});
      const title = make("th", column.isName ? "left" : "", button);
      if (index === state.column) title.setAttribute("aria-sort", state.isRising ? "ascending" : "descending");
      return title;
    });
    const lines = sorted.slice(0, state.limit).map((row) => make("tr", "", ...columns.map((it) => cellOf(it, row))));
    const more = make("button", "more", `Show more (${whole(rows.length - lines.length)} left)`);
    more.hidden = lines.length === rows.length;
    more.onclick = () => redraw({limit: state.limit * 4});
    holder.replaceChildren(make("table", "", make("thead", "", make("tr", "", ...titles)), make("tbody", "", ...lines)), more);
  };
  redraw({});
  return holder;
}

const tableState = (column) => ({column, isRising: false, limit: PAGE_ROWS});
const nameColumns = (name, home) => [{title: name, isName: true, value: (row) => row.name},
                                     {title: home, isName: true, value: (row) => row.home}];
const functionTableState = tableState(2);

function drawFunctions() {
  if (!run.functions.length || !run.events.length) return show("functions", []);
  const {name, meaning, total} = run.events[event];
  const self = (row) => row.totals[1 + 2 * event];
  const inclusive = (row) => row.totals[2 + 2 * event];
  const mean = (row) => self(row) / run.countedRanks;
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
  ];
  if (run.countedRanks > 1) {
    columns.push(
      {title: "Min", value: (row) => row.spreads[event][0], text: brief, meaning: "Self cost on one rank"},
      {title: "Mean", value: mean, text: brief, meaning: "Self cost on one rank"},
      {title: "Max", value: (row) => row.spreads[event][1], text: brief, meaning: "Self cost on one rank"},
      {title: "On", value: (row) => row.spreads[event][2], text: String, meaning: "The rank that has the maximum"},
      {title: "Imbalance", value: (row) => (self(row) ? row.spreads[event][1] / mean(row) : 0),
       text: (value) => (value ? value.toFixed(2) : "-"), meaning: "The maximum over the mean; 1.00 is even"});
  }
  const wanted = find("#filter").value.toLowerCase();
  const rows = run.functions.filter((row) => `${row.name} ${row.home}`.toLowerCase().includes(wanted));
  show("functions", [sortableTable(columns, rows, functionTableState)],
       `${name} is ${meaning}: ${whole(total)} over all ranks. Click a title to sort.`);
}

function drawMpiCalls() {
  const time = run.mpiCalls.reduce((sum, row) => sum + row.totals[3], 0);
  const columns = [
    ...nameColumns("Function", "Called at"),
    ...["Calls", "Bytes sent", "Bytes received"].map((title, i) => ({title, value: (row) => row.totals[i]})),
    {title: "Wall time, all ranks", value: (row) => row.totals[3], text: (ns) => `${(ns / 1e9).toFixed(4)} s`, total: time},
  ];
  show("mpi", run.mpiCalls.length ? [sortableTable(columns, run.mpiCalls, tableState(5))] : []);
}

function drawData() {
  const columns = nameColumns("Name", "Kind");
  run.events.forEach(({name, meaning}, i) => {
    const total = run.data.reduce((sum, row) => sum + row.totals[i], 0);
    if (total) columns.push({title: name, meaning, total, value: (row) => row.totals[i]});
  });
  const misses = columns.findIndex((column) => column.title === "D1mr");
  show("data", run.data.length ? [sortableTable(columns, run.data, tableState(Math.max(misses, 0)))] : [],
       "Accesses and misses. Heap blocks go by the line that allocated them, and globals by their symbol.");
}

// The flame graph

const flameRoot = {name: "all", children: [], costs: run.events.map(() => 0)};
let flameFocus = flameRoot;

function buildFlames() {
  const path = [flameRoot];
  for (const [depth, id, ...costs] of run.contexts) {
    const {name, home, object} = functionById.get(id);
    const node = {name, home, object, costs, parent: path[depth], children: []};
    node.parent.children.push(node);
    path[depth + 1] = node;
  }
  flameRoot.costs = run.events.map(({total}) => total);
}

// One hue for each object, and a little variety between its functions.
function flameColour({name, object}) {
  if (object === undefined) return "hsl(215 12% 80%)";
  const hash = (text) => [...text].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 7);
  const hue = /^(lib|ld-)/.test(object) ? 150 + (hash(object) % 110) : 28;
  return `hsl(${hue + (hash(name) % 17) - 8} ${hue === 28 ? 90 : 50}% ${70 + (hash(name) % 9)}%)`;
}

function flameBox(node, level, left, width) {
  const box = make("div", "flame", width > 0.015 ? node.name : "");
  Object.assign(box.style, {top: `${level * FLAME_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%`,
                            background: flameColour(node)});
  const zoom = () => {
    flameFocus = node;
    find("#tip").hidden = true;
    drawFlames();
  };
  box.onclick = zoom;
  box.onkeydown = (key) => key.key === "Enter" && zoom();
  if (width > 0.015) box.tabIndex = 0;
  const {name, total} = run.events[event];
  addTip(box, () => `${node.name}${node.home ? ` (${node.home})` : ""}\n` +
                    `${whole(node.costs[event])} ${name}, ${share(node.costs[event], total)} of all`);
  return box;
}

function drawFlames() {
  if (!run.contexts.length) return show("flame", []);
  if (!flameFocus.costs[event]) flameFocus = flameRoot;
  const graph = make("div", "flames");
  const above = [];
  for (let node = flameFocus.parent; node; node = node.parent) above.unshift(node);
  above.forEach((node, level) => graph.appendChild(flameBox(node, level, 0, 1)).classList.add("above"));
  let levels = 0;
  const place = (node, level, left, width) => {
    graph.append(flameBox(node, level, left, width));
    levels = Math.max(levels, level + 1);
    for (const child of [...node.children].sort((a, b) => b.costs[event] - a.costs[event])) {
      const childWidth = child.costs[event] / flameFocus.costs[event];
      if (childWidth > 0.001) place(child, level + 1, left, childWidth);
      left += childWidth;
    }
  };
  place(flameFocus, above.length, 0, 1);
  graph.style.height = `${levels * FLAME_HEIGHT}px`;
  show("flame", [graph], `Width is inclusive ${run.events[event].name}. Click a function to zoom in, and one above it to zoom out.`);
}

// Maps of ranks

// From pale at 0 to dark at 1.
const blue = (strength) => `hsl(${205 + 15 * strength} ${15 + 55 * Math.sqrt(strength)}% ${91 - 58 * strength}%)`;
const red = (strength) => `hsl(${25 - 22 * strength} ${15 + 65 * Math.sqrt(strength)}% ${91 - 48 * strength}%)`;

// One pixel a cell. `colour` may give nothing, and `describe` gives the tip.
function cellMap(columns, rows, colour, describe) {
  const canvas = Object.assign(make("canvas", ""), {width: columns, height: rows});
  const brush = canvas.getContext("2d");
  for (let y = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++) {
      brush.fillStyle = colour(x, y) || "transparent";
      brush.fillRect(x, y, 1, 1);
    }
  }
  addTip(canvas, (pointer) => {
    const cell = (offset, size, count) => Math.max(0, Math.min(count - 1, Math.floor((offset / size) * count)));
    return describe(cell(pointer.offsetX, canvas.clientWidth, columns), cell(pointer.offsetY, canvas.clientHeight, rows));
  });
  const cells = make("div", "cells", canvas);
  cells.style.setProperty("--cell", `${columns > 64 ? 100 : 100 / columns}% ${rows > 64 ? 100 : 100 / rows}%`);
  return cells;
}

function rankAxis(className, title) {
  return make("div", className, make("span", "", "0"), make("span", "", title), make("span", "", String(run.rankCount - 1)));
}

function drawHeatMap() {
  const rows = run.rankCount > 1 ? run.heat[event] ?? [] : [];
  if (!rows.length) return show("heat", []);
  const {name} = run.events[event];
  const names = rows.map((row) => functionById.get(row.function).name);
  const means = rows.map((row) => functionById.get(row.function).totals[1 + 2 * event] / run.countedRanks);
  const ratio = (x, y) => rows[y].bins[x] / means[y];
  const isBinned = run.ranksPerBin > 1;
  const cells = cellMap(run.binCount, rows.length,
    (x, y) => (ratio(x, y) > 1 ? red(Math.min(1, ratio(x, y) - 1)) : blue(1 - ratio(x, y))),
    (x, y) => `${names[y]}\n${binName(x)}: ${isBinned ? "at most " : ""}${whole(rows[y].bins[x])} ${name}, ` +
              `${ratio(x, y).toFixed(2)} times the mean`);
  cells.firstChild.style.height = `${rows.length * HEAT_HEIGHT}px`;
  const labels = make("div", "", ...names.map((text) => Object.assign(make("div", "name", text), {title: text})));
  show("heat", [make("div", "map", labels, cells, make("div", ""), rankAxis("axis", "rank"))],
       `Self ${name} of the hottest functions: grey at the mean of all ranks, red up to twice that, blue down to none.` +
       (isBinned ? ` A column shows the busiest of ${run.ranksPerBin} ranks.` : ""));
}

function drawMatrix() {
  if (!run.messageCounts.length) return show("matrix", []);
  const at = (values, x, y) => values[y * run.binCount + x];
  const peak = run.messageBytes.reduce((most, bytes) => Math.max(most, bytes), 1);
  const cells = cellMap(run.binCount, run.binCount,
    (x, y) => at(run.messageCounts, x, y) && blue(0.1 + 0.9 * Math.sqrt(at(run.messageBytes, x, y) / peak)),
    (x, y) => `From ${binName(y)} to ${binName(x)}\n` +
              `${counted(at(run.messageCounts, x, y), "message")}, ${counted(at(run.messageBytes, x, y), "byte")}`);
  show("matrix", [make("div", "map", rankAxis("axis down", "from"), cells, make("div", ""), rankAxis("axis", "to"))],
       `Point-to-point bytes between world ranks; the darkest cell has ${whole(peak)}.` +
       (run.ranksPerBin > 1 ? ` A cell sums ${run.ranksPerBin} ranks each way.` : ""));
}

// The page

function drawEvent() {
  drawFlames();
  drawFunctions();
  drawHeatMap();
}

function start() {
  find("#overview").append(make("pre", "", run.overview), make("pre", "error", run.endings));
  const choice = find("#event");
  run.events.forEach(({name, meaning}, i) => choice.add(new Option(`${name}: ${meaning}`, i, false, i === event)));
  find("#event-choice").hidden = run.events.length < 2;
  choice.onchange = () => {
    event = Number(choice.value);
    drawEvent();
  };
  find("#filter").oninput = drawFunctions;
  buildFlames();
  drawFindings();
  drawEvent();
  drawMatrix();
  drawMpiCalls();
  drawData();
  show("details", [run.notes, run.rates, run.parts, run.legend].filter(Boolean).map((text) => make("pre", "", `${text}\n`)));
  for (const section of document.querySelectorAll("section:not([hidden])")) {
    const link = make("a", "", section.querySelector("h2").textContent);
    link.href = `#${section.id}`;
    find("#contents").append(link);
  }
}

start();
