// Mounts a view of report/cards.js, which stands before this. Streamlit calls the default export
// again, on the same element, when the data or the theme changes.

const THEME = { text: "text-color", paper: "background-color", rule: "border-color-light", accent: "primary-color" };
const views = new WeakMap();
let loading;

// The first page's HTML has the script already, though perhaps not loaded yet.
function loadPlotly(path) {
  // Streamlit's own script is in static/js, under whatever base path the server has.
  const root = new URL("../../", document.querySelector("script[type=module][src]").src);
  return (loading ??= new Promise((resolve, reject) => {
    if (window.Plotly) return resolve();
    const script = document.getElementById("plotly") ?? add(document.head, "script", "", { src: new URL(path, root) });
    script.onload = resolve;
    script.onerror = () => reject(new Error("Plotly could not be loaded. Reload the page."));
  }));
}

function mount(parent) {
  const view = new View(parent);
  for (const [ours, theirs] of Object.entries(THEME)) {
    view.element.style.setProperty(`--${ours}`, `var(--st-${theirs})`);
  }
  views.set(parent, view);
  return view;
}

// The server needs the dimension only for downloads, so it is told when the user turns away.
function tellOnLeaving(view, setStateValue) {
  const tell = () => {
    const { dimension } = view.choices;
    const chosen = dimension === view.content.dimension ? null : dimension;
    if (chosen !== (view.told ?? null)) setStateValue("dimension", (view.told = chosen));
  };
  view.element.onpointerleave = view.slider.input.onblur = view.slider.play.onblur = view.slider.back.onblur = tell;
  tell();
}

function keepThroughReload(key) {
  const choices = Choices.of(key);
  choices.moved ??= JSON.parse(sessionStorage.getItem(`dimension ${key}`));
  window.onpagehide = () => sessionStorage.setItem(`dimension ${key}`, JSON.stringify(choices.moved));
}

export default async function ({ data: { library, json, exclusion, ...place }, parentElement, setStateValue, setTriggerValue }) {
  const call = (parentElement.latestCall = Symbol());
  const isLatest = () => call === parentElement.latestCall;
  await loadPlotly(library);
  if (!isLatest()) return;
  const view = views.get(parentElement) ?? mount(parentElement);
  const given = JSON.stringify([place, exclusion, themeOf(view.element)]) + json;
  if (given !== view.given) {
    const content = JSON.parse(json);
    view.given = given;
    if (content.dims) keepThroughReload(place.key);
    const selecting = exclusion && { label: exclusion, act: samples => setTriggerValue("excluded", samples) };
    view.set(content, { ...place, selecting });
    if (content.dims) tellOnLeaving(view, setStateValue);
  }
  // Streamlit also cleans up after a call that a later one overtook.
  return () => {
    if (!isLatest()) return;
    views.delete(parentElement);
    view.remove();
  };
}
