// A board's filters, and the charts that follow them.
const $ = id => document.getElementById(id);
const { series, threshold } = JSON.parse($("data").textContent);
const PALETTE = ["#1f77b4", "#e8710a", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#7f7f7f", "#a8a916", "#17becf", "#5254a3", "#ad494a"];
const DASHES = ["", "6 3", "2 3", "8 3 2 3"];
const [WIDTH, HEIGHT, LEFT, BOTTOM, EDGE] = [440, 300, 44, 42, 12];

const methods = [...new Set(series.map(s => s.method))].sort();
for (const s of series) {
  const kin = series.filter(other => other.method === s.method);
  kin.sort((a, b) => a.pretrained - b.pretrained || a.name.localeCompare(b.name));
  s.colour = PALETTE[methods.indexOf(s.method) % PALETTE.length];
  s.dash = DASHES[kin.indexOf(s) % DASHES.length];
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Maps values to pixels from `start` to `stop`, with round ticks.
function axis(values, logarithmic, start, stop) {
  const warp = logarithmic ? Math.log10 : value => value;
  let [low, high] = [Math.min(...values.map(warp)), Math.max(...values.map(warp))];
  const pad = Math.max((high - low) * 0.05, (logarithmic ? 0.35 : 1) - (high - low) / 2);
  [low, high] = [low - pad, high + pad];
  const rough = (high - low) / 6, power = 10 ** Math.floor(Math.log10(rough));
  const step = logarithmic ? Math.ceil(rough) : power * [1, 2, 5, 10].find(m => m * power >= rough);
  const ticks = [];
  for (let i = Math.floor(low / step); i * step <= high; i++) {
    const multiples = high - low < 2.5 ? [1, 2, 5] : [1];
    ticks.push(...(logarithmic ? multiples.map(m => m * 10 ** (i * step)) : [i * step]));
  }
  const at = value => start + (stop - start) * (warp(value) - low) / (high - low);
  return { at, ticks: ticks.filter(tick => warp(tick) >= low && warp(tick) <= high) };
}

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

function mark(s, pixels) {
  const [x, y] = pixels.at(-1), style = { stroke: s.colour, "stroke-width": 1.6 };
  return [
    svg("polyline", { ...style, points: pixels.join(" "), fill: "none", "stroke-dasharray": s.dash }),
    svg("circle", { ...style, cx: x, cy: y, r: 4, fill: s.dash ? "var(--paper)" : s.colour }),
  ];
}

function chart({ title, across, points, shown, logarithmic = true, bars = false, level = null }) {
  const usable = ([x, y]) => Number.isFinite(y) && (x > 0 || !logarithmic);
  const lines = shown.map(s => [s, points(s).filter(usable)]).filter(([, found]) => found.length);
  if (!lines.length) return [];
  const all = lines.flatMap(([, found]) => found);
  const x = axis(all.map(p => p[0]), logarithmic, LEFT, WIDTH - EDGE);
  const ends = bars ? lines.flatMap(([s]) => [s.psnr - s.margin, s.psnr + s.margin]) : [];
  const y = axis([...all.map(p => p[1]), ...ends, level ?? all[0][1]], false, HEIGHT - BOTTOM, EDGE);
  const rule = (value, kind) => svg("path", { class: kind, d: `M${LEFT} ${y.at(value)}H${WIDTH - EDGE}` });
  const label = (text, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, text);
  const picture = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
    ...x.ticks.flatMap(tick => [
      svg("path", { class: "grid", d: `M${x.at(tick)} ${EDGE}V${HEIGHT - BOTTOM}` }),
      label(short(tick), { x: x.at(tick), y: HEIGHT - BOTTOM + 16 })]),
    ...y.ticks.flatMap(tick => [rule(tick, "grid"), label(short(tick), { x: LEFT - 14, y: y.at(tick) + 4 })]),
    ...(level === null ? [] : [rule(level, "level")]),
    label(across, { x: (LEFT + WIDTH) / 2, y: HEIGHT - 6 }),
    label("PSNR (dB)", { transform: `translate(11 ${(HEIGHT - BOTTOM) / 2}) rotate(-90)` }),
    ...lines.map(([s, found]) => {
      const [u, v] = found.at(-1), margin = (bars && s.margin) || 0;
      return svg("g", { class: "series" },
        svg("title", {}, `${s.name}: ${v.toFixed(2)} dB at ${short(u)}`),
        svg("path", { stroke: s.colour, d: `M${x.at(u)} ${y.at(v - margin)}V${y.at(v + margin)}` }),
        ...mark(s, found.map(([a, b]) => [x.at(a), y.at(b)])));
    }));
  const figure = document.createElement("figure");
  figure.append(Object.assign(document.createElement("figcaption"), { textContent: title }), picture);
  return [figure];
}

function update() {
  const words = $("search").value.toLowerCase().split(",").map(word => word.trim()).filter(Boolean);
  for (const { dataset: { entry, name, division } } of $("ranking").tBodies) {
    const named = !words.length || words.some(word => name.toLowerCase().includes(word));
    series[entry].shown = named && ["", division].includes($("division").value);
  }
  for (const node of document.querySelectorAll("[data-entry]")) node.hidden = !series[node.dataset.entry].shown;

  const shown = series.filter(s => s.shown && s.psnr !== null);
  const timed = shown.filter(s => s.machine === $("machine").value);
  const first = series[0].case, upsampling = series.some(s => s.frames);
  const curve = key => s => s.case === first && s.curve.psnr?.length > 1 ? s.curve[key].map((x, i) => [x, s.curve.psnr[i]]) : [];
  const frames = s => (s.frames ?? []).map((psnr, frame) => [frame, psnr]);
  const seconds = upsampling ? "seconds to train, fit and infer" : "seconds to fit, without pretraining";
  $("charts").replaceChildren(...[
    { title: "Quality against time", across: seconds, shown: timed, bars: true, points: s => [[s.seconds, s.psnr]] },
    { title: "Quality against size", across: "bytes", shown, points: s => s.sizes },
    { title: `Curves by step: ${first}`, across: "steps", shown, level: threshold, points: curve("steps") },
    { title: `Curves by time: ${first}`, across: "seconds of the fit", shown: timed, level: threshold, points: curve("seconds") },
    { title: "Each test frame", across: "frame", shown, logarithmic: false, points: frames },
  ].flatMap(chart));
  $("legend").replaceChildren(...shown.map(s => {
    const item = document.createElement("span");
    item.append(svg("svg", { width: 32, height: 12 }, ...mark(s, [[0, 6], [26, 6]])), s.name);
    return item;
  }));
}

$("filters").addEventListener("input", update);
update();
