// Maps of ranks: functions by rank, and who sends to whom.

const HEAT_HEIGHT = 16;

// From the page's own colour at 0 to full strength at 1, so that they mean the same on a light page and a dark one.
const blue = (strength) => `rgb(40 120 240 / ${strength})`;
const red = (strength) => `rgb(235 60 45 / ${strength})`;

function binName(bin) {
  const first = bin * run.ranksPerBin;
  const last = Math.min(first + run.ranksPerBin, run.rankCount) - 1;
  return first === last ? `rank ${first}` : `ranks ${first}-${last}`;
}

const within = (value, count) => Math.max(0, Math.min(count - 1, value));

// The arrow keys move a cursor, whose cell is described below the map.
function addCursor(cells, columns, rows, describe) {
  const cursor = cells.appendChild(make("div", "cursor"));
  const readout = make("p", "readout");
  readout.ariaLive = "polite";
  let [x, y] = [0, 0];
  const moveBy = (across, down) => {
    [x, y] = [within(x + across, columns), within(y + down, rows)];
    Object.assign(cursor.style, {left: `${(100 * x) / columns}%`, width: `${100 / columns}%`,
                                 top: `${(100 * y) / rows}%`, height: `${100 / rows}%`});
    readout.textContent = describe(x, y).replace("\n", ": ");
  };
  const steps = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1],
                 Home: [-columns, 0], End: [columns, 0]};
  Object.assign(cells, {tabIndex: 0, role: "application", ariaLabel: "Map; the arrow keys read its cells"});
  cells.onfocus = () => moveBy(0, 0);
  cells.onkeydown = (press) => {
    if (!(press.key in steps) || press.altKey) return;
    press.preventDefault();
    moveBy(...steps[press.key]);
  };
  return readout;
}

// One pixel a cell. Returns the map and its readout.
function cellMap(columns, rows, colour, describe) {
  const canvas = Object.assign(make("canvas", ""), {width: columns, height: rows});
  const brush = canvas.getContext("2d");
  for (let y = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++) {
      brush.fillStyle = colour(x, y);
      brush.fillRect(x, y, 1, 1);
    }
  }
  addTip(canvas, ({offsetX, offsetY}) => describe(within(Math.floor((offsetX / canvas.clientWidth) * columns), columns),
                                                  within(Math.floor((offsetY / canvas.clientHeight) * rows), rows)));
  const cells = make("div", "cells", canvas);
  cells.style.setProperty("--cell", `${columns > 64 ? 100 : 100 / columns}% ${rows > 64 ? 100 : 100 / rows}%`);
  return [cells, addCursor(cells, columns, rows, describe)];
}

function rankAxis(className, title) {
  return make("div", className, ...["0", title, String(run.rankCount - 1)].map((text) => make("span", "", text)));
}

function drawHeatMap() {
  const event = chosenEvent();
  const rows = (run.rankCount > 1 && run.heat[event]) || [];
  if (!rows.length) return show("heat", []);
  const {name} = run.events[event];
  const functions = rows.map((row) => functionById.get(row.function));
  const means = functions.map((row) => selfCost(row) / run.countedRanks);
  const ratio = (x, y) => rows[y].bins[x] / means[y];
  const isBinned = run.ranksPerBin > 1;
  const [cells, readout] = cellMap(run.binCount, rows.length,
    (x, y) => (ratio(x, y) > 1 ? red(Math.min(1, ratio(x, y) - 1)) : blue(1 - ratio(x, y))),
    (x, y) => `${functions[y].name}\n${binName(x)}: ${isBinned ? "at most " : ""}${whole(rows[y].bins[x])} ${name}, ` +
              `${ratio(x, y).toFixed(2)} times the mean`);
  cells.firstChild.style.height = `${rows.length * HEAT_HEIGHT}px`;
  const labels = make("div", "", ...functions.map((row) =>
    Object.assign(make("div", "name", row.name), {title: row.name})));
  show("heat", [make("div", "map", labels, cells, make("div", ""), rankAxis("axis", "rank")), readout],
       `Self ${name} of the hottest functions: grey at the mean of all ranks, red up to twice that, blue down to 0.` +
       (isBinned ? ` A column shows the busiest of ${run.ranksPerBin} ranks.` : ""));
}

function drawMatrix() {
  if (!run.messageCounts.length) return show("matrix", []);
  const at = (values, x, y) => values[y * run.binCount + x];
  const peak = run.messageBytes.reduce((most, bytes) => Math.max(most, bytes), 0);
  const [cells, readout] = cellMap(run.binCount, run.binCount,
    (x, y) => blue(at(run.messageCounts, x, y) && 0.15 + 0.85 * Math.sqrt(at(run.messageBytes, x, y) / (peak || 1))),
    (x, y) => `From ${binName(y)} to ${binName(x)}\n` +
              `${counted(at(run.messageCounts, x, y), "message")}, ${counted(at(run.messageBytes, x, y), "byte")}`);
  const leftOut = Math.max(0, run.bytesSent - sumOf(run.messageBytes, (bytes) => bytes));
  const map = make("div", "map", rankAxis("axis down", "from"), cells, make("div", ""), rankAxis("axis", "to"));
  show("matrix", [map, readout],
       `Point-to-point bytes between world ranks; the strongest blue is ${whole(peak)}. Collectives and one-sided ` +
       `calls are left out, and sent ${share(leftOut, run.bytesSent)} of all bytes.` +
       (run.ranksPerBin > 1 ? ` A cell sums ${run.ranksPerBin} ranks each way.` : ""));
}

function startMaps() {
  drawOnChange(["event"], drawHeatMap);
  drawOnChange([], drawMatrix);
}
