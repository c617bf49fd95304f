// The causes: their totals, their filters, and the call paths of the chosen one.

// "0,4-7" as pairs of first and last, or null if it is no set of ranks.
function rankRanges(text) {
  const ranges = text.replace(/\s/g, "").split(",").filter(Boolean).map((part) => /^(\d+)(?:-(\d+))?$/.exec(part));
  return ranges.includes(null) ? null : ranges.map(([, first, last]) => [Number(first), Number(last || first)]);
}

const rankSets = run.rankSets.map(rankRanges);
const rankCount = (set) => sumOf(rankSets[set], ([first, last]) => last - first + 1);

function ranksText(set, mostRanges) {
  const shown = rankSets[set].slice(0, mostRanges);
  const left = rankCount(set) - sumOf(shown, ([first, last]) => last - first + 1);
  return shown.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",") +
         (left ? ` and ${whole(left)} more` : "");
}

const ranksPhrase = (set) => `rank${rankCount(set) === 1 ? "" : "s"} ${ranksText(set, 24)}`;
const standing = (cause) => `${cause.isKnown ? "known " : ""}${cause.severity}`;

function isOnChosenRanks(set) {
  const wanted = rankRanges(chosen("rank")) || [];
  return !chosen("rank").trim() ||
         wanted.some(([from, to]) => rankSets[set].some(([first, last]) => first <= to && from <= last));
}

function passesFilters(cause) {
  const words = () => [cause.kind, cause.library, cause.excerpt, ...cause.paths.flatMap((path) =>
    [path.headline, path.detail, ...path.stack.map((frame) => run.frames[frame])])].join("\n");
  return ["", cause.severity, cause.isKnown ? "known" : "new"].includes(chosen("severity")) &&
         ["", ...cause.kinds].includes(chosen("kind")) && ["", cause.library].includes(chosen("library")) &&
         isOnChosenRanks(cause.ranks) && (!chosen("find") || contains(words(), chosen("find")));
}

function stackView(stack, place) {
  return make("div", "stack", ...stack.map((frame, i) =>
    make("pre", i === place ? "place" : "", `${i ? "by" : "at"} ${run.frames[frame]}`)));
}

function amountText({count, leakedBytes, leakedBlocks}) {
  return leakedBlocks ? `${counted(leakedBytes, "byte")} in ${counted(leakedBlocks, "block")}` : counted(count, "time");
}

function pathView(path, index) {
  const job = path.job ? ` of job ${path.job}` : "";
  const details = make("details", "",
    make("summary", "", make("b", "", path.headline),
         make("span", "faint", `on ${ranksPhrase(path.ranks)}${job}, ${amountText(path)}`)),
    stackView(path.stack, path.place), make("pre", "", path.detail),
    ...path.related.flatMap(({title, stack, place}) => [make("pre", "", `${title}:`), stackView(stack, place)]));
  details.open = !index;
  return details;
}

function excerptView({excerpt, excerptLine, markedLine, file}) {
  const lines = excerpt.split("\n").slice(0, -1).map((text, i) =>
    make("pre", excerptLine + i === markedLine ? "marked" : "", `${String(excerptLine + i).padStart(5)} | ${text}`));
  return make("div", "excerpt", make("pre", "faint", file), ...lines);
}

function causeView(cause) {
  const paths = cause.paths.filter((path) => isOnChosenRanks(path.ranks));
  const list = make("div", "", ...(paths.length ? paths : cause.paths).map(pathView));
  if (cause.pathCount > cause.paths.length) {
    list.append(make("p", "hint", `${counted(cause.pathCount - cause.paths.length, "more call path")}: ` +
                                  `mpigrind report RUN --cause=${cause.number} shows all.`));
  }
  const title = make("h3", cause.severity, `#${cause.number} ${standing(cause)}: ${cause.kind} at ${cause.place}`);
  const body = make("div", "finding", list, ...(cause.excerpt ? [excerptView(cause)] : []));
  return Object.assign(make("div", "", title, body), {id: "cause", tabIndex: -1});
}

function totalsText(causes) {
  const count = (wanted) => causes.filter((cause) => standing(cause) === wanted).length;
  const known = causes.length - count("error") - count("warning");
  return `${counted(count("error"), "error")} and ${counted(count("warning"), "warning")}` +
         (known ? `, besides ${counted(known, "known cause")}` : "");
}

function drawFindings() {
  find("#findings .filters").hidden = !run.causes.length;
  if (!run.causes.length) return show("findings", run.noFindings ? [make("p", "", run.noFindings)] : []);
  const causes = run.causes.filter(passesFilters);
  const shown = run.causes.find((cause) => String(cause.number) === chosen("cause")) || causes[0];
  const columns = [
    {title: "Place", isName: true, value: (row) => row.place, link: (row) => ({cause: row.number, at: "cause"})},
    {title: "#", value: (row) => row.number, order: (row) => row.isKnown * run.causes.length + row.number,
     meaning: "The likeliest root comes first"},
    {title: "Severity", isName: true, value: standing},
    {title: "Kind", isName: true, value: (row) => row.kind},
    {title: "Library", isName: true, value: (row) => row.library},
    {title: "Ranks", value: (row) => rankCount(row.ranks), text: (count, row) => ranksText(row.ranks, 4)},
    {title: "Call paths", value: (row) => row.pathCount},
    {title: "Count", value: (row) => row.count, meaning: "On all ranks together"},
  ];
  let hint = `${totalsText(run.causes)}, from ${counted(sumOf(run.causes, (cause) => cause.pathCount), "finding")}.`;
  if (!rankRanges(chosen("rank"))) hint += " Ranks are written like 3 or 0,4-7.";
  else if (causes.length < run.causes.length) hint += ` The filters leave ${totalsText(causes)}.`;
  show("findings", [sortableTable("causes", columns, causes, "1up", (row) => row === shown),
                    ...(shown ? [causeView(shown)] : [])], hint);
}

function startFindings() {
  const offer = (key, values) => [...new Set(values)].filter(Boolean).sort().forEach((value) =>
    find(`[data-key=${key}]`).add(new Option(value, value)));
  offer("kind", run.causes.flatMap((cause) => cause.kinds));
  offer("library", run.causes.map((cause) => cause.library));
  offer("severity", ["error", "warning", ...(run.causes.some((cause) => cause.isKnown) ? ["known", "new"] : [])]);
  drawOnChange(["severity", "kind", "library", "rank", "find", "cause", ...tableKeys("causes")], drawFindings);
}
