"use strict";

const { runs } = JSON.parse(document.getElementById("history").textContent);
const byId = (id) => document.getElementById(id);
const machineOf = (run) => `${run.cpu} (${run.isa})`;
const dateOf = (run) => new Date(run.time * 1000).toISOString().slice(0, 10);
const digits = (value) => String(Number(value.toPrecision(3)));
const duration = (ms) => (ms < 0.1 ? `${digits(ms * 1000)} µs` : `${digits(ms)} ms`);
const distinct = (values) => [...new Set(values)];

// Children are appended as nodes or as text, never parsed as markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const chart = (width, height, ...shapes) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" }, ...shapes.flat(2));
const label = (x, y, text, anchor = "start", kind = "axis") =>
  svg("text", { x, y, "text-anchor": anchor, class: kind }, text);
const line = (kind, points) => svg("polyline", { class: kind, points: points.join(" ") });
const dot = (cx, cy, r, tip) => svg("circle", { cx, cy, r, class: "ours" }, svg("title", {}, tip));
const card = (title, note, picture) =>
  html("div", { class: "card" }, html("h3", {}, title), html("p", {}, note), picture);

// A bar for each engine's cost, the least first.
function engineBars(costs, format) {
  const sorted = costs.toSorted((a, b) => a[1] - b[1]);
  const bars = sorted.map(([name, cost], i) => {
    const [y, width] = [i * 17, (110 * cost) / sorted.at(-1)[1]];
    return [
      label(72, y + 11, name, "end", ""),
      svg("rect", { x: 78, y: y + 1, width, height: 12, class: name === "acl" ? "ours" : "other" }),
      label(82 + width, y + 11, format(cost)),
    ];
  });
  return chart(245, sorted.length * 17, bars);
}

const speedOf = (row) => `${row.ratio.toFixed(2)} times the speed of ${row.fastest_peer}`;
const versionsOf = (report) => Object.entries(report.versions).map((pair) => pair.join(" ")).join(", ");

function peerCard(row) {
  const times = Object.entries(row.engines).map(([name, { ms }]) => [name, ms]);
  const speed = speedOf(row);
  const note = row.noisy ? `Too noisy to tell: ${speed} turn by turn, but not by the medians` : speed;
  return card(row.model, note, engineBars(times, duration));
}

function showArmModel() {
  const report = runs.findLast((run) => run.arm_model)?.arm_model;
  const cardOf = (row) =>
    card(
      `${row.model} on ${row.core}`,
      row.fastest_peer ? speedOf(row) : "No peer was modelled",
      engineBars(Object.entries(row.cycles), (cycles) => `${digits(cycles / 1e6)} M`),
    );
  byId("arm-model").replaceChildren(...(report?.rows.map(cardOf) ?? []));
  byId("arm-model-note").textContent = report
    ? `Cycles of one run on one thread at commit ${report.commit}, modelled without caches or ` +
      `latencies${report.fast_math ? ", with fast-math" : ""}. ${versionsOf(report)}`
    : "Run `cargo xtask model` before `cargo xtask bench` to fill this in.";
}

function showPeers(machineRuns, threads) {
  const rowsOf = (run) => run.comparison?.rows.filter((row) => row.threads === threads) ?? [];
  const run = machineRuns.findLast((run) => rowsOf(run).length > 0);
  byId("peers").replaceChildren(...(run ? rowsOf(run).map(peerCard) : []));
  byId("peers-note").textContent = run
    ? `Median latency at batch 1, in f32 unless named int8, timed alternately at commit ${run.commit}. ` +
      `${versionsOf(run.comparison)}.`
    : "Run `cargo xtask compare` before `cargo xtask bench` to fill this in.";
}

function roofline({ results, peak_gflops: peak, bandwidth_gbs: bandwidth }) {
  const points = results
    .filter((result) => result.flops > 0)
    .map(({ name, flops, bytes, ms }) => ({ name, x: flops / bytes, y: flops / ms / 1e6 }))
    .sort((a, b) => b.y - a.y);
  const decades = (values) => [
    Math.floor(Math.log10(Math.min(...values))),
    Math.ceil(Math.log10(Math.max(...values))),
  ];
  const [x0, x1] = decades([0.5, 100, ...points.map((point) => point.x)]);
  const [y0, y1] = decades([bandwidth * 10 ** x0, peak, ...points.map((point) => point.y)]);
  const x = (value) => 50 + (730 * (Math.log10(value) - x0)) / (x1 - x0);
  const y = (value) => 400 - (380 * (Math.log10(value) - y0)) / (y1 - y0);
  const ticks = (from, to) => Array.from({ length: to - from + 1 }, (_, i) => 10 ** (from + i));
  const roof = [10 ** x0, peak / bandwidth, 10 ** x1].map((at) => [
    x(at),
    y(Math.min(peak, at * bandwidth)),
  ]);
  return chart(
    1040,
    440,
    ticks(x0, x1).map((at) => [
      line("rule", [[x(at), 20], [x(at), 400]]),
      label(x(at), 415, digits(at), "middle"),
    ]),
    ticks(y0, y1).map((at) => [
      line("rule", [[50, y(at)], [780, y(at)]]),
      label(44, y(at) + 4, digits(at), "end"),
    ]),
    label(415, 434, "operations per byte", "middle"),
    label(50, 12, "GFLOP/s"),
    line("roof", roof),
    // The names stand in a column, in the order of their heights.
    points.map((point, i) => {
      const [at, row] = [[x(point.x), y(point.y)], 30 + (i * 360) / Math.max(points.length, 14)];
      const text = `${point.name}: ${digits(point.y)}`;
      return [line("rule", [at, [800, row]]), dot(...at, 4, text), label(804, row + 4, text, "start", "")];
    }),
  );
}

function trendCard(name, samples) {
  const { result } = samples.at(-1);
  // A case without a limit is shown against its rival.
  const valueOf = ({ result }) => result.share ?? result.rival?.speedup ?? 0;
  const show = (value) => (result.share === null ? `${digits(value)}×` : `${Math.round(100 * value)}%`);
  const top = Math.max(1, ...samples.map(valueOf));
  const y = (value) => 70 - (62 * value) / top;
  const at = samples.map((sample, i) => [
    samples.length > 1 ? 42 + (195 * i) / (samples.length - 1) : 140,
    y(valueOf(sample)),
  ]);
  const tip = (sample) =>
    `${sample.run.commit}, ${dateOf(sample.run)}: ${show(valueOf(sample))}, ${duration(sample.result.ms)}`;
  const notes = [
    duration(result.ms),
    result.share === null ? null : `${show(result.share)} of ${result.limit}`,
    result.rival && `${digits(result.rival.speedup)}× ${result.rival.name}`,
  ];
  const picture = chart(
    245,
    78,
    [0, top].map((value) => [
      line("rule", [[40, y(value)], [240, y(value)]]),
      label(35, y(value) + 4, show(value), "end"),
    ]),
    line("line", at),
    samples.map((sample, i) => dot(...at[i], 2.5, tip(sample))),
  );
  return card(name, notes.filter(Boolean).join(" · "), picture);
}

function offer(select, values) {
  const chosen = select.value;
  select.replaceChildren(...values.map((value) => html("option", { value }, value)));
  if (values.includes(chosen)) select.value = chosen;
}

function show() {
  offer(byId("machine"), distinct(runs.map(machineOf).reverse()));
  const machineRuns = runs.filter((run) => machineOf(run) === byId("machine").value);
  const suites = machineRuns.flatMap((run) => run.suites.map((suite) => ({ run, suite })));
  offer(byId("threads"), distinct(suites.map(({ suite }) => String(suite.threads))));
  const threads = Number(byId("threads").value);
  const chosen = suites.filter(({ suite }) => suite.threads === threads);
  const samples = chosen.flatMap(({ run, suite }) => suite.results.map((result) => ({ run, result })));
  const { run, suite } = chosen.at(-1);

  byId("summary").textContent =
    `Latest of ${chosen.length}: commit ${run.commit}, ${dateOf(run)}. ` +
    `FMA peak ${digits(suite.peak_gflops)} GFLOP/s, copy bandwidth ${digits(suite.bandwidth_gbs)} GB/s.`;
  showPeers(machineRuns, threads);
  byId("roofline").replaceChildren(roofline(suite));
  const cases = Map.groupBy(samples, ({ result }) => result.name);
  byId("trends").replaceChildren(...[...cases].map(([name, samples]) => trendCard(name, samples)));
}

if (runs.length > 0) {
  document.addEventListener("change", show);
  show();
  showArmModel();
} else {
  byId("summary").textContent = "The history has no runs yet.";
}
