// Draws the cards of cards.py, with their slider and legend, for the dashboard and the report alike.
// Text reaches the page through textContent only.

const CONFIG = { showSendToCloud: false, displayModeBar: false, showTips: false, doubleClick: "reset" };
const AT_ONCE = { mode: "immediate", transition: { duration: 0 }, frame: { duration: 0, redraw: false } };
const PLAY_MS_PER_HALVING = 1100;
const PLAY_MS_SHORTEST = 35;
const FOLLOW_MS = 120;
const MOST_NAMES = 8;
const IS_TOUCH = matchMedia("(any-pointer: coarse)");

// Where the slider stands and which methods are drawn: one for all the views of a table.
class Choices {
  static all = new Map();

  static of(key) {
    if (!Choices.all.has(key)) Choices.all.set(key, new Choices());
    return Choices.all.get(key);
  }

  moved = null; // the dimension that the user chose, which outlasts the run
  dimension = null;
  toggled = new Map();
  views = new Set();

  changed() {
    for (const view of this.views) view.follow();
  }
}

function at(content, dimension) {
  if (!content?.since) return content;
  return content.values[Math.max(content.since.findLastIndex(d => d <= dimension), 0)];
}

// A copy of a figure at one dimension, without the parts that belong to hidden methods.
function fixed(content, dimension, isShown) {
  if (content?.since) return at(content, dimension);
  if (content === null || typeof content !== "object") return content;
  const fix = part => fixed(part, dimension, isShown);
  if (Array.isArray(content)) return content.filter(part => isShown(part)).map(fix);
  return Object.fromEntries(Object.entries(content).map(([key, part]) => [key, fix(part)]));
}

const slides = part => Object.values(part).some(value => value?.since);

function add(parent, tag, className = "", properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }, properties));
}

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function themeOf(element) {
  const style = getComputedStyle(element);
  const [text, paper, rule] = ["--text", "--paper", "--rule"].map(name => style.getPropertyValue(name));
  return { text, paper, rule, family: style.fontFamily };
}

// Not through a template, which Plotly would consult for every attribute at every step.
function themed({ data, layout }, { text, paper, rule, family }, drag) {
  const font = { color: text, family, size: 12 };
  const textfont = { shadow: Array(3).fill(`0 0 2px ${paper}`).join() }; // legible over a curve
  for (const [key, axis] of Object.entries(layout).filter(([key]) => /^[xy]axis/.test(key))) {
    layout[key] = { showgrid: key === "yaxis", gridcolor: rule, ticks: "", ticklabelstandoff: 4, ...axis };
    axis.title.font = font;
  }
  return {
    data: data.map(trace => (trace.mode === "text" ? { ...trace, textfont } : trace)),
    layout: {
      ...layout,
      font,
      paper_bgcolor: paper,
      plot_bgcolor: paper,
      hoverlabel: { ...layout.hoverlabel, bgcolor: paper, bordercolor: rule, font },
      // On a touch screen a drag must scroll the page.
      dragmode: IS_TOUCH.matches ? false : drag,
    },
  };
}

class Card {
  constructor(parent, content) {
    this.content = content;
    this.element = add(parent, "figure");
    this.heading = add(this.element, "div", "rp-heading");
    this.title = add(this.heading, "div", "rp-title", { role: "heading", ariaLevel: "4" });
    this.body = add(this.element, "div");
    this.figures = add(this.element, "div", "rp-figures");
    this.reading = add(this.element, "figcaption");
  }

  show(dimension, isShown) {
    const { title, reading, figures = [] } = this.content;
    const texts = figures.filter(isShown).map(({ text }) => at(text, dimension));
    write(this.title, at(title, dimension));
    write(this.figures, texts.filter(Boolean).map(text => text.replaceAll(" ", "\u00a0")).join(" · "));
    write(this.reading, reading);
    this.figures.hidden = !figures.length;
  }

  resize() {}
}

class TableCard extends Card {
  show(dimension, isShown) {
    super.show(dimension, isShown);
    const table = document.createElement("table");
    const head = table.createTHead().insertRow();
    for (const textContent of this.content.columns) add(head, "th", "", { textContent });
    const body = table.createTBody();
    for (const cells of at(this.content.rows, dimension)) {
      const row = body.insertRow();
      for (const textContent of cells) add(row, "td", "", { textContent });
    }
    this.body.className = "rp-table";
    this.body.replaceChildren(table);
  }
}

class ChartCard extends Card {
  constructor(parent, content, height, selection) {
    super(parent, content);
    this.height = height;
    if (selection && content.figure.data.some(trace => trace.customdata)) {
      this.selection = selection;
      this.bar = add(this.element, "div", "rp-selected");
    }
    this.body.className = "rp-plot";
    this.body.style.height = `${height}px`;
    for (const format of ["png", "svg"]) {
      const button = { textContent: format.toUpperCase(), title: "Save this chart" };
      add(this.heading, "button", "rp-save", { ...button, onclick: () => this.save(format) });
    }
  }

  // With `onlySlid`, nothing but the dimension has changed since the last call.
  show(dimension, isShown, onlySlid) {
    super.show(dimension, isShown);
    const { data, layout } = this.content.figure;
    const fix = part => fixed(part, dimension, isShown);
    if (onlySlid && !data.some(slides)) return;
    if (onlySlid && layout.xaxis.range && layout.yaxis.range) {
      // The axes hold still, so only the traces that changed are drawn, in a third of the time.
      const drawn = data.filter(isShown);
      const traces = [...drawn.keys()].filter(index => slides(drawn[index]));
      const moving = trace => Object.fromEntries(Object.entries(trace).filter(([, value]) => value?.since));
      const frame = { traces, data: traces.map(index => fix(moving(drawn[index]))) };
      return Plotly.animate(this.body, frame, AT_ONCE).catch(() => {}); // a later step cut it short
    }
    const figure = themed(fix(this.content.figure), themeOf(this.element), this.selection ? "select" : "zoom");
    const size = { width: this.body.clientWidth || undefined, height: this.height };
    const isNew = !this.body.layout;
    Plotly.react(this.body, figure.data, { ...figure.layout, ...size, uirevision: "kept" }, CONFIG);
    if (this.selection && isNew) this.selection.listenTo(this);
    this.selection?.mark(this);
  }

  // A picture that leaves the page takes its own legend along.
  save(format) {
    const { data, layout } = this.body;
    const legend = data.some(trace => trace.of) && { showlegend: true, margin: { t: 16, r: 16 } };
    const image = { format, filename: this.title.textContent, width: 640, height: 480, scale: 2 };
    Plotly.downloadImage({ data, layout: { ...layout, ...legend } }, image);
  }

  resize() {
    const width = this.body.clientWidth;
    if (width && this.body.layout && width !== this.body.layout.width) Plotly.relayout(this.body, { width });
  }
}

// The samples that are selected in a view's charts, and the button that acts on them.
class Selection {
  names = new Map(); // by the sample's position
  cards = [];

  constructor({ label, act }) {
    Object.assign(this, { label, act });
  }

  listenTo(card) {
    const samples = ({ points }) => points.filter(point => Number.isInteger(point.customdata));
    // Plotly's texts are escaped, and a textarea undoes that without making any element.
    const nameOf = ({ text }) => Object.assign(document.createElement("textarea"), { innerHTML: text }).value;
    this.cards.push(card);
    const select = event => {
      for (const point of samples(event)) this.names.set(point.customdata, nameOf(point));
      this.changed(card);
    };
    card.body.on("plotly_click", select);
    card.body.on("plotly_selected", event => event?.range && select(event));
  }

  changed(latest) {
    this.latest = latest;
    setTimeout(() => this.cards.forEach(card => this.mark(card))); // after Plotly's own marking
  }

  mark(card) {
    const { names } = this;
    const places = trace => (trace.customdata ?? []).flatMap((sample, place) => (names.has(sample) ? [place] : []));
    if (this.latest) {
      const selectedpoints = card.body.data.map(trace => (names.size && trace.customdata ? places(trace) : null));
      Plotly.relayout(card.body, { selections: [] }).then(() => Plotly.restyle(card.body, { selectedpoints }));
    }
    card.bar.replaceChildren();
    if (!names.size || card !== this.latest) return void (card.bar.textContent = IS_TOUCH.matches ? "Tap points to select them." : "Click or drag over points to select them.");
    const shown = [...names.values()].slice(0, MOST_NAMES).join(", ");
    const more = names.size > MOST_NAMES ? ` and ${names.size - MOST_NAMES} more` : "";
    const textContent = this.label.replace("{}", `${names.size} sample${names.size > 1 ? "s" : ""}`);
    add(card.bar, "div", "", { textContent: `Selected: ${shown}${more}` });
    add(card.bar, "button", "rp-act", { textContent, onclick: () => this.act([...names.keys()]) });
    add(card.bar, "button", "", { textContent: "Clear", onclick: () => (names.clear(), this.changed(card)) });
  }
}

// The dimensions fall from left to right, as on the charts.
class Slider {
  constructor(parent, move) {
    this.move = move;
    this.element = add(parent, "div", "rp-controls");
    this.play = add(this.element, "button", "rp-play", { onclick: () => (this.timer ? this.pause() : this.start()) });
    this.label = add(this.element, "div", "rp-dimension");
    this.track = add(this.element, "div", "rp-track");
    this.highest = add(this.track, "span");
    this.input = add(this.track, "input", "", { type: "range", ariaLabel: "Dimension" });
    this.lowest = add(this.track, "span");
    this.back = add(this.element, "button", "", { onclick: () => this.choose(this.recommended) });
    this.input.oninput = () => this.choose(this.dims[this.input.valueAsNumber]);
    this.pause();
  }

  set({ dims, recommended }) {
    [this.dims, this.recommended] = [dims.toReversed(), recommended];
    this.input.max = dims.length - 1;
    write(this.highest, `${dims.at(-1)}`);
    write(this.lowest, `${dims[0]}`);
    write(this.back, `★ Recommended: ${recommended}`);
    const display = isNeeded => (isNeeded ? "" : "none");
    this.element.style.display = display(dims.length);
    this.play.style.display = this.track.style.display = display(dims.length > 1);
    this.back.style.display = display(dims.length > 1 && recommended);
  }

  show(dimension) {
    this.input.value = this.dims.indexOf(dimension);
    this.input.ariaValueText = `${dimension}`;
    write(this.label, `Dimension ${dimension}`);
  }

  choose(dimension) {
    this.pause();
    this.move(dimension);
  }

  start() {
    const isPaused = this.pausedAt === this.input.valueAsNumber;
    this.step(isPaused ? this.pausedAt : 0);
  }

  // Each halving takes as long, so the low dimensions, where the curves part, can be seen.
  step(place) {
    const [dimension, next] = this.dims.slice(place);
    if (dimension) this.move(dimension);
    if (!next) return this.pause();
    const wait = Math.max(PLAY_MS_PER_HALVING * Math.log2(dimension / next), PLAY_MS_SHORTEST);
    this.timer = setTimeout(() => this.step(place + 1), wait);
    this.showPlaying();
  }

  pause() {
    const place = this.input.valueAsNumber;
    this.pausedAt = this.timer && place < this.dims.length - 1 ? place : null;
    this.timer = clearTimeout(this.timer);
    this.showPlaying();
  }

  showPlaying() {
    write(this.play, this.timer ? "Pause" : "Play");
    this.play.classList.toggle("rp-playing", Boolean(this.timer));
  }
}

// One switch for each method, with its score at the slider's dimension.
class Legend {
  constructor(parent, toggle) {
    this.toggle = toggle;
    this.element = add(parent, "div", "rp-legend", { role: "group", ariaLabel: "Methods drawn" });
    this.overlay = add(parent, "div", "rp-overlay");
  }

  set({ legend, overlay }) {
    this.element.replaceChildren();
    this.entries = legend.map(entry => {
      const onclick = () => this.toggle(entry.method);
      const button = add(this.element, "button", "", { title: `${entry.description} Click to draw or hide it.`, onclick });
      button.style.setProperty("--colour", entry.colour);
      button.style.setProperty("--dash", entry.dash === "solid" ? "solid" : "dotted");
      add(button, "span", "rp-name", { textContent: entry.title + (entry.recommended ? " ★" : "") });
      const line = add(button, "span");
      return { entry, button, score: add(line, "span", "rp-score"), reads: add(line, "span", "rp-reads") };
    });
    this.overlay.hidden = !overlay;
    write(this.overlay, `Dash-dotted curves are from the run “${overlay}”.`);
  }

  show(dimension, isDrawn) {
    for (const { entry, button, score, reads } of this.entries) {
      button.ariaPressed = isDrawn(entry.method);
      write(score, at(entry.score, dimension) ?? "–");
      write(reads, at(entry.reads, dimension) ?? "");
    }
  }
}

// A grid of cards. If its content has `dims`, it has the slider and legend that the others follow.
class View {
  constructor(parent) {
    this.element = add(parent, "div", "rp-view");
    this.controls = add(this.element, "div");
    this.grid = add(this.element, "div", "rp-cards");
    this.cards = [];
    this.resizing = new ResizeObserver(() => this.resize());
    this.resizing.observe(this.element);
  }

  // With `selecting`, points can be selected. It has a button's `label`, and what to `act` on a click.
  set(content, { key, columns, height, selecting }) {
    const selection = selecting && new Selection(selecting);
    this.content = content;
    this.choices?.views.delete(this);
    this.choices = Choices.of(key);
    this.choices.views.add(this);
    this.grid.style.setProperty("--columns", columns);
    this.grid.replaceChildren();
    this.cards = content.cards.map(card => new (card.figure ? ChartCard : TableCard)(this.grid, card, height, selection));
    if (content.dims) this.setControls(content);
    this.drawn = null;
    this.draw();
    if (content.dims) this.choices.changed();
  }

  setControls(content) {
    this.slider ??= new Slider(this.controls, dimension => {
      this.choices.moved = this.choices.dimension = dimension;
      this.slider.show(dimension);
      this.choices.changed();
    });
    this.legend ??= new Legend(this.controls, method => {
      this.choices.toggled.set(method, !this.isDrawn(method));
      this.choices.changed();
    });
    this.slider.set(content);
    this.legend.set(content);
    const wanted = this.choices.moved ?? content.dimension;
    const nearer = (best, d) => (Math.abs(d - wanted) < Math.abs(best - wanted) ? d : best);
    this.choices.dimension = content.dims.reduce(nearer, content.dims[0] ?? 0);
  }

  isDrawn(method) {
    const entry = this.content.legend?.find(entry => entry.method === method);
    return !entry || (this.choices.toggled.get(method) ?? entry.shown);
  }

  // The slider's own charts are drawn once a frame, and the rest when it comes to a stop.
  follow() {
    if (this.slider) {
      this.frame ||= requestAnimationFrame(() => this.draw());
    } else {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.draw(), FOLLOW_MS);
    }
  }

  draw() {
    this.frame = cancelAnimationFrame(this.frame);
    const dimension = this.choices.dimension ?? this.content.dimension;
    const methods = `${this.content.legend?.map(entry => this.isDrawn(entry.method))}`;
    const onlySlid = methods === this.drawn?.methods;
    if (onlySlid && dimension === this.drawn.dimension) return;
    this.drawn = { dimension, methods };
    this.slider?.show(dimension);
    this.legend?.show(dimension, method => this.isDrawn(method));
    const isShown = part => (part?.of ?? []).every(method => this.isDrawn(method));
    for (const card of this.cards) card.show(dimension, isShown, onlySlid);
  }

  resize() {
    for (const card of this.cards) card.resize();
  }

  remove() {
    this.slider?.pause();
    cancelAnimationFrame(this.frame);
    clearTimeout(this.timer);
    this.resizing.disconnect();
    this.choices.views.delete(this);
    this.element.remove();
  }
}
