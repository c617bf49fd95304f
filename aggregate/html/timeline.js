// The timeline: a lane for each rank, with its work, its waits, its messages and its parts of the critical path.

const WAIT_COLOUR = "rgb(225 70 60)";
const MOST_KEYS = 8;
const MOST_MESSAGES_DRAWN = 1500;

const laneHeight = () => Math.max(12, Math.min(34, Math.floor(600 / run.timeline.lanes.length)));

function shownTimes() {
  const {length} = run.timeline;
  const [from, to] = chosen("times").split("-").map(Number);
  return from >= 0 && from < to && to <= length ? [from, to] : [0, length];
}

function showTimes(from, span) {
  const width = Math.round(Math.max(100, span));
  const start = Math.round(Math.max(0, Math.min(from, run.timeline.length - width)));
  go({times: width >= run.timeline.length ? "" : `${start}-${start + width}`}, "times");
}

// `anchor` stays where it is, from 0 at the left to 1 at the right.
function zoomTimeline(factor, anchor = 0.5) {
  const [from, to] = shownTimes();
  showTimes(from + (to - from) * anchor * (1 - factor), (to - from) * factor);
}

function panTimeline(part) {
  const [from, to] = shownTimes();
  showTimes(from + (to - from) * part, to - from);
}

function drawTimeline(canvas) {
  const {lanes, path} = run.timeline;
  const height = laneHeight();
  const brush = freshBrush(canvas, lanes.length * height + AXIS_HEIGHT);
  const ink = brush.fillStyle;
  const [from, to] = shownTimes();
  const x = (time) => CHART_MARGIN + ((canvas.clientWidth - CHART_MARGIN) * (time - from)) / (to - from);
  const isShown = ([start, end]) => end >= from && start <= to;
  const tops = new Map(lanes.map(({rank}, lane) => [rank, lane * height]));
  const bar = ([start, end], colour, top, thickness) => {
    const left = x(Math.max(start, from));
    brush.fillStyle = colour;
    brush.fillRect(left, top, x(Math.min(end, to)) - left, thickness);
  };
  drawTimeAxis(brush, canvas, from, to, whole);
  for (const [rank, top] of tops) brush.fillText(`rank ${rank}`, 0, top + height / 2);
  brush.rect(CHART_MARGIN, 0, canvas.clientWidth, canvas.clientHeight);
  brush.clip();
  for (const {rank, slices, waits} of lanes) {
    for (const slice of slices.filter(isShown)) bar(slice, seriesColour(slice[3]), tops.get(rank), height - 6);
    for (const wait of waits.filter(isShown)) bar(wait, WAIT_COLOUR, tops.get(rank), height - 6);
  }
  for (const stretch of path.filter(isShown)) bar(stretch, ink, tops.get(stretch[2]) + height - 6, 3);
  const messages = lanes.flatMap(({rank, messages}) =>
    messages.filter((message) => isShown(message) && tops.has(message[2])).map((message) => [...message, rank]));
  Object.assign(brush, {globalAlpha: 0.45}).beginPath();
  for (const [sent, received, sender, , receiver] of messages.length > MOST_MESSAGES_DRAWN ? [] : messages) {
    brush.moveTo(x(sent), tops.get(sender) + height / 2 - 3);
    brush.lineTo(x(received), tops.get(receiver) + height / 2 - 3);
  }
  brush.stroke();
}

function describeMoment(lane, time) {
  const holds = ([start, end]) => start <= time && time < end;
  const [wait, slice] = [lane.waits.find(holds), lane.slices.find(holds)];
  const {names} = run.timeline;
  if (wait) {
    return `Rank ${lane.rank} waits in ${names[wait[3]]} for rank ${wait[2]}, ` +
           `for ${counted(wait[1] - wait[0], "instruction")}`;
  }
  return slice ? `Rank ${lane.rank} runs mostly ${names[slice[3]]}` : `Rank ${lane.rank} has ended`;
}

function timelineKeys() {
  const {lanes, names} = run.timeline;
  const lengths = new Map();
  for (const [start, end, , name] of lanes.flatMap(({slices}) => slices)) {
    lengths.set(name, (lengths.get(name) || 0) + end - start);
  }
  const leaders = [...lengths].sort((a, b) => b[1] - a[1]).slice(0, MOST_KEYS);
  return [colourKey(WAIT_COLOUR, "waiting"), colourKey("currentColor", "critical path"),
          ...leaders.map(([name]) => colourKey(seriesColour(name), names[name]))];
}

function startTimeline() {
  if (!run.timeline) return show("timeline", []);
  const {lanes, isThinned} = run.timeline;
  const canvas = Object.assign(make("canvas", "chart"), {role: "img", ariaLabel: "Each rank's work and waits"});
  const across = (offset) => Math.max(0, offset - CHART_MARGIN) / (canvas.clientWidth - CHART_MARGIN);
  addTip(canvas, ({offsetX, offsetY}) => {
    const [from, to] = shownTimes();
    const lane = lanes[within(Math.floor(offsetY / laneHeight()), lanes.length)];
    return describeMoment(lane, from + (to - from) * across(offsetX));
  });
  canvas.ondblclick = ({offsetX, shiftKey}) => zoomTimeline(shiftKey ? 4 : 1 / 4, across(offsetX));
  canvas.onpointermove = ({buttons, movementX}) => buttons && panTimeline(-movementX / canvas.clientWidth);
  const moves = {"Zoom in": () => zoomTimeline(1 / 2), "Zoom out": () => zoomTimeline(2),
                 "Earlier": () => panTimeline(-1 / 2), "Later": () => panTimeline(1 / 2), "All": () => go({times: ""})};
  const buttons = Object.entries(moves).map(([text, onclick]) =>
    Object.assign(make("button", "more", text), {onclick}));
  show("timeline", [make("div", "links", ...buttons), canvas, make("div", "links", ...timelineKeys())],
       "By the instruction clock. Double-click to zoom, and drag to move. Thin lines are messages, once few enough " +
       `are in view.${isThinned ? " The page has only the leading ranks, waits and messages; export has all." : ""}`);
  drawOnChange(["times"], () => drawTimeline(canvas));
  new ResizeObserver(() => drawTimeline(canvas)).observe(find("#timeline h2"));
}
