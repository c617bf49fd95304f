// Puts the page together.

function startHeader() {
  for (const {name, meaning} of run.events) find("#event").add(new Option(`${name}: ${meaning}`, name));
  find("#event-choice").hidden = run.events.length < 2;
  // The header wraps on a narrow screen, and must not cover what a link leads to.
  const makeRoom = () => (document.documentElement.style.scrollPaddingTop = `${find("header").offsetHeight + 8}px`);
  new ResizeObserver(makeRoom).observe(find("header"));
  return makeRoom;
}

function start() {
  find("#overview").append(make("pre", "", run.overview), make("pre", "error", run.endings),
                           make("pre", "", run.efficiency + run.elapsedTime));
  show("waits", [run.waits, run.criticalPath].filter(Boolean).map(wideText));
  const notes = [run.goneEntries, run.notes, run.rates, run.parts, run.legend].filter(Boolean);
  show("details", notes.map((text) => make("pre", "", `${text}\n`)));
  const makeRoomForHeader = startHeader();
  startFindings();
  startFlames();
  startCosts();
  startFunction();
  startMaps();
  startHeap();
  startTimeline();
  startFollowingAddress();
  for (const section of document.querySelectorAll("section")) {
    section.tabIndex = -1;
    if (!section.hidden && section.id !== "function") {
      find("#contents").append(link(section.querySelector("h2").textContent, {at: section.id}));
    }
  }
  makeRoomForHeader();
  showChosenPart();
}

start();
