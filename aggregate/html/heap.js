// The heap over time, and what the timeline shares with it.

const CHART_MARGIN = 64;
const AXIS_HEIGHT = 20;

// Reds are kept for waits.
const seriesColour = (index) => `hsl(${50 + ((160 + index * 103) % 250)} 55% 55%)`;

function colourKey(colour, text) {
  const key = make("span", "key");
  key.style.background = colour;
  return make("span", "", key, text);
}

// Clears the canvas, and returns a brush that draws in CSS pixels.
function freshBrush(canvas, height) {
  canvas.style.height = `${height}px`;
  Object.assign(canvas, {width: canvas.clientWidth * devicePixelRatio, height: height * devicePixelRatio});
  const brush = canvas.getContext("2d");
  brush.scale(devicePixelRatio, devicePixelRatio);
  const ink = getComputedStyle(canvas).color;
  return Object.assign(brush, {font: "12px system-ui", textBaseline: "middle", fillStyle: ink, strokeStyle: ink});
}

function drawTimeAxis(brush, canvas, from, to, label) {
  const y = canvas.clientHeight - AXIS_HEIGHT / 2;
  brush.textAlign = "right";
  brush.fillText(`${label(to)} instructions`, canvas.clientWidth, y);
  brush.textAlign = "left";
  brush.fillText(label(from), CHART_MARGIN, y);
}

function drawHeap(canvas) {
  const brush = freshBrush(canvas, 200);
  const end = Math.max(...run.heap.map(({steps}) => steps.at(-1)?.[0] || 1));
  const x = (time) => CHART_MARGIN + ((canvas.clientWidth - CHART_MARGIN) * time) / end;
  const y = (bytes) => 8 + (192 - AXIS_HEIGHT) * (1 - bytes / run.heap[0].peak);
  for (const bytes of [0, run.heap[0].peak / 2, run.heap[0].peak]) brush.fillText(`${brief(bytes)}B`, 0, y(bytes));
  drawTimeAxis(brush, canvas, 0, end, brief);
  run.heap.forEach(({steps}, index) => {
    Object.assign(brush, {strokeStyle: seriesColour(index), lineWidth: 2}).beginPath();
    steps.forEach(([stepEnd, bytes], step) => {
      brush.lineTo(x(step ? steps[step - 1][0] : 0), y(bytes));
      brush.lineTo(x(stepEnd), y(bytes));
    });
    brush.stroke();
  });
}

function startHeap() {
  if (!run.heap.length) return show("heap", []);
  const canvas = Object.assign(make("canvas", "chart"), {role: "img", ariaLabel: "The heap's size over time"});
  const keys = run.heap.map(({rank, peak}, index) => colourKey(seriesColour(index), `rank ${rank}: ${brief(peak)}B`));
  show("heap", [canvas, make("div", "links", ...keys), wideText(run.heapTables)],
       "The bytes that the program has asked for and not freed, on the ranks with the greatest peaks.");
  new ResizeObserver(() => drawHeap(canvas)).observe(find("#heap h2"));
}
