// All that the reader has chosen is in the address, after the #. So reloading, Back and a copied link keep the view.

let view = new URLSearchParams();
const drawings = [];

const chosen = (key) => view.get(key) || "";

function chosenEvent() {
  const index = run.events.findIndex(({name}) => name === chosen("event"));
  return index < 0 ? run.event : index;
}

// `draw` runs now and whenever one of those keys changes.
function drawOnChange(keys, draw) {
  drawings.push({keys, draw, drawnFor: null});
}

// An empty value removes its key.
function addressWith(change) {
  const next = new URLSearchParams(view);
  for (const [key, value] of Object.entries(change)) {
    if (value === "") next.delete(key);
    else next.set(key, value);
  }
  return `#${next}`;
}

// An element that is drawn again keeps the focus if it keeps its id.
function followAddress() {
  view = new URLSearchParams(location.hash.slice(1));
  const focusedId = document.activeElement.id;
  for (const control of document.querySelectorAll("[data-key]")) {
    const value = control.dataset.key === "event" && run.events.length ? run.events[chosenEvent()].name
                                                                       : chosen(control.dataset.key);
    if (control.value !== value) control.value = value;
  }
  for (const drawing of drawings) {
    const state = JSON.stringify(drawing.keys.map(chosen));
    if (state !== drawing.drawnFor) drawing.draw();
    drawing.drawnFor = state;
  }
  find("#tip").hidden = true;
  const focused = focusedId && document.getElementById(focusedId);
  if (focused) focused.focus({preventScroll: true});
}

// `typedKey` names a field that is being typed in. A whole word is then one step for Back.
function go(change, typedKey = null) {
  const isSameStep = typedKey && history.state === typedKey;
  history[isSameStep ? "replaceState" : "pushState"](typedKey, "", addressWith(change));
  followAddress();
}

function showChosenPart(how) {
  const part = chosen("at") && document.getElementById(chosen("at"));
  if (part) part.scrollIntoView(how);
  return part;
}

// With `change.at`, it also moves to the element of that id.
function link(text, change) {
  const anchor = make("a", "", text);
  // The view may have changed since the link was drawn.
  anchor.onfocus = anchor.onpointerenter = () => (anchor.href = addressWith(change));
  anchor.href = addressWith(change);
  anchor.onclick = (click) => {
    if (click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    go(change);
    const part = change.at && showChosenPart();
    if (part) part.focus({preventScroll: true});
  };
  return anchor;
}

function startFollowingAddress() {
  for (const control of document.querySelectorAll("[data-key]")) {
    const {key} = control.dataset;
    if (control.tagName === "INPUT") control.oninput = () => go({[key]: control.value}, key);
    else control.onchange = () => go({[key]: control.value});
  }
  addEventListener("popstate", followAddress);
  followAddress();
}
