// The flame graph. It is one stop for Tab, and the arrow keys move within it.

const FLAME_HEIGHT = 20;
const flameRoot = {number: "", row: {name: "all"}, children: [], costs: run.events.map(({total}) => total)};
const flameNodes = [];

function buildFlames() {
  const path = [flameRoot];
  for (const [depth, id, ...costs] of run.contexts) {
    const node = {number: flameNodes.length, row: functionById.get(id), costs, parent: path[depth], children: []};
    node.parent.children.push(node);
    flameNodes.push(node);
    path[depth + 1] = node;
  }
}

// One hue for each object, and a little variety between its functions.
function flameColour({name, object}) {
  if (object === undefined) return "hsl(215 12% 80%)";
  const hash = (text) => [...text].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 7);
  const hue = /^(lib|ld-)/.test(object) ? 150 + (hash(object) % 110) : 28;
  return `hsl(${hue + (hash(name) % 17) - 8} ${hue === 28 ? 90 : 50}% ${70 + (hash(name) % 9)}%)`;
}

const fitsSearch = ({row}) => row !== flameRoot.row && chosen("search") !== "" && contains(row.name, chosen("search"));
const boxOf = (node) => node && document.getElementById(`flame-${node.number}`);

function shownChildren(node) {
  const event = chosenEvent();
  return node.children.filter(boxOf).sort((a, b) => b.costs[event] - a.costs[event]);
}

function moveInFlames(node, press) {
  const siblings = node.parent ? shownChildren(node.parent) : [];
  const targets = {ArrowUp: node.parent, ArrowDown: shownChildren(node)[0],
                   ArrowLeft: siblings[siblings.indexOf(node) - 1], ArrowRight: siblings[siblings.indexOf(node) + 1]};
  if (!(press.key in targets) || press.altKey) return;
  press.preventDefault();
  if (targets[press.key]) boxOf(targets[press.key]).focus();
}

function flameBox(node, level, left, width, event) {
  const {name, total} = run.events[event];
  const description = `${node.row.name}${node.row.home ? ` (${node.row.home})` : ""}\n` +
                      `${whole(node.costs[event])} ${name}, ${share(node.costs[event], total)} of all`;
  const box = make("button", "flame", width > 0.015 ? node.row.name : "");
  Object.assign(box, {id: `flame-${node.number}`, tabIndex: -1, ariaLabel: description});
  Object.assign(box.style, {top: `${level * FLAME_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%`,
                            background: flameColour(node.row)});
  box.classList.toggle("found", fitsSearch(node));
  box.classList.toggle("chosen", node.row === chosenFunction());
  box.onclick = () => go({zoom: node.number, function: node === flameRoot ? "" : node.row.id, at: "flame"});
  box.onkeydown = (press) => moveInFlames(node, press);
  box.onfocus = () => {
    find('.flame[tabindex="0"]').tabIndex = -1;
    box.tabIndex = 0;
    find("#flame .readout").textContent = description.replace("\n", ": ");
  };
  addTip(box, () => description);
  return box;
}

// What lies below a match is counted with it.
function foundCost(node, event) {
  return fitsSearch(node) ? node.costs[event] : sumOf(node.children, (child) => foundCost(child, event));
}

function drawFlames() {
  if (!run.contexts.length) return show("flame", []);
  const event = chosenEvent();
  const wanted = /^\d+$/.test(chosen("zoom")) && flameNodes[chosen("zoom")];
  const zoomed = wanted && wanted.costs[event] ? wanted : flameRoot;
  const graph = make("div", "flames");
  const above = [];
  for (let node = zoomed.parent; node; node = node.parent) above.unshift(node);
  above.forEach((node, level) => graph.appendChild(flameBox(node, level, 0, 1, event)).classList.add("above"));
  let levels = 0;
  const place = (node, level, left, width) => {
    graph.appendChild(flameBox(node, level, left, width, event)).tabIndex = node === zoomed ? 0 : -1;
    levels = Math.max(levels, level + 1);
    for (const child of [...node.children].sort((a, b) => b.costs[event] - a.costs[event])) {
      const childWidth = child.costs[event] / zoomed.costs[event];
      if (childWidth > 0.001) place(child, level + 1, left, childWidth);
      left += childWidth;
    }
  };
  place(zoomed, above.length, 0, 1);
  graph.style.height = `${levels * FLAME_HEIGHT}px`;
  const {name, total} = run.events[event];
  const found = chosen("search") ? ` The search finds ${share(foundCost(flameRoot, event), total)} of all.` : "";
  show("flame", [graph, make("p", "readout")],
       `Width is inclusive ${name}. Click a function, or use the arrow keys and Enter, to zoom and see its source.` +
       found);
}

function startFlames() {
  buildFlames();
  drawOnChange(["event", "zoom", "search", "function"], drawFlames);
}
