// The run's data, and what every part of the page uses to draw. Text from the run only ever becomes text nodes.
// The page's scripts are joined into one, in the order that html_report.c gives.

const run = JSON.parse(document.getElementById("run").textContent);
const functionById = new Map(run.functions.map((row) => [row.id, row]));

const find = (selector) => document.querySelector(selector);
const whole = (number) => Math.round(number).toLocaleString("en-US");
const compact = new Intl.NumberFormat("en-US", {notation: "compact", maximumSignificantDigits: 3});
const brief = (number) => compact.format(number).replace("K", "k").replace("B", "G");
const share = (part, total) => (total ? `${((100 * part) / total).toFixed(1)}%` : "-");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const contains = (text, wanted) => text.toLowerCase().includes(wanted.toLowerCase());
const sumOf = (rows, value) => rows.reduce((sum, row) => sum + value(row), 0);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) element.append(child);
  return element;
}

// Tables in text must not wrap.
const wideText = (text) => make("div", "scrolls", make("pre", "unwrapped", `${text}\n`));

// Fills a section, or hides it when it has nothing to show.
function show(id, children, hint = "") {
  const section = document.getElementById(id);
  section.hidden = !children.length;
  section.querySelector(".body").replaceChildren(...children);
  section.querySelector(".hint").textContent = hint;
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
