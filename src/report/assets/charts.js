// Bars and lines. A trend has a `measure`, its `past` values, the value `now`, and any `usual` and `budget`.

const percent = (share) => `${(100 * share).toFixed(2)}%`;

// `parts` are [class, amount, title].
function stackedBar(parts) {
  const total = sum(parts.map(([, amount]) => amount));
  const piece = ([kind, amount, title]) =>
    html("i", { class: kind, title, style: `flex-grow: ${(100 * amount) / total}` });
  return html("div.stack", parts.filter(([, amount]) => amount > 0).map(piece));
}

const phaseBar = (phases) =>
  stackedBar(phases.map(([name, seconds]) => [name, seconds, `${name}: ${formatDuration(seconds)}`]));

const phaseLegend = () =>
  html(
    "p.legend",
    PHASES.map((name) => html("span", { class: name }, name)),
  );

// The track is the budget, so a bar that runs past the track's end is over it.
function budgetBar({ now, budget }, longest) {
  const full = budget ? Math.max(budget, now) : longest;
  return html(
    "div.budget-bar",
    budget ? html("i.track", { style: `width: ${percent(budget / full)}` }) : null,
    html("i.used", { style: `width: ${percent(now / full)}` }),
    budget ? html("i.limit", { style: `left: ${percent(budget / full)}` }) : null,
  );
}

// Smaller changes are mostly noise, and get no colour. Nor does a metric, since more of it may be better.
function growthLabel(trend) {
  const growth = growthOf(trend);
  if (growth == null || Math.abs(growth) < 0.005) return null;
  const kind = Math.abs(growth) < 0.1 || isMetric(trend) ? null : growth > 0 ? "grown" : "shrunk";
  const title = `against main's ${formatMeasure(trend, trend.usual)}`;
  const amount = growth >= 9 ? `×${(growth + 1).toFixed(0)}` : `${(100 * Math.abs(growth)).toFixed(0)}%`;
  return html("span.growth", { class: kind, title }, growth >= 9 ? "" : growth > 0 ? "+" : "−", amount);
}

// The trend's values, placed in a box of [left, top, right, bottom] that spans `low` to `high`.
function plot(trend, [left, top, right, bottom], low, high) {
  const values = trend.now == null ? trend.past : [...trend.past, trend.now];
  const y = (value) => bottom - ((bottom - top) * (value - low)) / (high - low || 1);
  const x = (index) => (values.length > 1 ? left + ((right - left) * index) / (values.length - 1) : right);
  const points = values.flatMap((value, i) => (value == null ? [] : [{ i, value, x: x(i), y: y(value) }]));
  const path = points.map((point) => `${point.x.toFixed(1)},${point.y.toFixed(1)}`).join(" ");
  return { y, points, line: svg("polyline", { class: "line", points: path }) };
}

const knownValues = (trend) => [...trend.past, trend.now].filter((value) => value != null);
const dot = (point, r, kind) => svg("circle", { class: kind, cx: point.x, cy: point.y, r });

function sparkline(trend) {
  const values = knownValues(trend);
  if (values.length < 2) return null;
  const [low, high] = [Math.min(...values), Math.max(...values)];
  // Stretched to its own range, a steady line would look wild.
  const padding = Math.max(0, 0.4 * Math.abs(high) - (high - low)) / 2;
  const { points, line } = plot(trend, [1, 3, 69, 19], low - padding, high + padding);
  const now = trend.now != null && dot(points.at(-1), 2.5, "now");
  return svg("svg", { class: "spark", viewBox: "0 0 72 22", "aria-hidden": true }, line, now);
}

function describePoint(cell, trend, { i, value }) {
  const earlier = data.earlierRuns[cell.pastRuns[i]];
  if (!earlier) return `${formatMeasure(trend, value)} in this run`;
  const source = earlier.commit ? `at ${earlier.commit.slice(0, 12)}` : `in run ${earlier.run}`;
  return `${formatMeasure(trend, value)} ${source}, ${formatDate(earlier.time)}`;
}

// The top of an axis: a round number whose half is round too. Long times are round in minutes.
function roundedUp({ measure }, value) {
  if (value === 0) return 1;
  const unit = measure === "time" && value > 60 ? 60 : 1;
  const scale = unit * 10 ** Math.floor(Math.log10(value / unit));
  return scale * [1.2, 1.6, 2, 3, 4, 6, 8, 10, 12].find((step) => step * scale > 1.02 * value);
}

// A metric such as accuracy moves within a narrow band, which an axis from zero would flatten.
function bandAround(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const padding = (high - low) / 5 || Math.abs(high) / 10 || 1;
  return [low >= 0 ? Math.max(0, low - padding) : low - padding, high + padding];
}

// The chart shows the budget where that would not flatten the line. Pointing at it names the commit.
function historyChart(cell, trend) {
  const [left, top, right, bottom] = [56, 10, 332, 106];
  const values = knownValues(trend);
  const showsBudget = trend.budget != null && trend.budget <= 4 * Math.max(...values);
  const shown = [...values, trend.usual, showsBudget ? trend.budget : null].filter((value) => value != null);
  const [low, high] = isMetric(trend) ? bandAround(shown) : [0, roundedUp(trend, Math.max(...shown))];
  const { y, points, line } = plot(trend, [left + 6, top, right, bottom], low, high);
  const rule = (value, kind) => svg("line", { class: kind, x1: left, x2: right, y1: y(value), y2: y(value) });
  const tick = (value) => [
    rule(value, "axis"),
    svg(
      "text",
      { x: left - 6, y: y(value) + 3.5 },
      value === 0 ? "0" : formatMeasure(trend, value).replace(/\.0+(?!\d)/, ""),
    ),
  ];
  const key = (kind, value) =>
    value != null && html("span.key", { class: kind }, `${kind} ${formatMeasure(trend, value)}`);
  const keys = [key("main", trend.usual), key("budget", trend.budget)].filter(Boolean);
  const readout = html("div.readout", keys);
  const marker = svg("circle", { class: "marker", r: 0 });
  const point = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const distance = ({ x }) => Math.abs(x - ((event.clientX - box.left) * 340) / box.width);
    const nearest = points.reduce((best, other) => (distance(other) < distance(best) ? other : best));
    fill(marker, { cx: nearest.x, cy: nearest.y, r: 5 }, []);
    readout.replaceChildren(describePoint(cell, trend, nearest));
  };
  const leave = () => {
    marker.setAttribute("r", 0);
    readout.replaceChildren(...keys);
  };
  const label = `${trend.measure} over ${countOf(points.length, "run")}`;
  const listeners = { onpointermove: point, onpointerdown: point, onmouseleave: leave };
  const chart = svg(
    "svg",
    { viewBox: "0 0 340 114", role: "img", "aria-label": label, ...listeners },
    [low, (low + high) / 2, high].map(tick),
    trend.usual != null && rule(trend.usual, "median"),
    showsBudget && rule(trend.budget, "budget"),
    line,
    points.map((each) => (each.i === trend.past.length ? dot(each, 3.5, "now") : dot(each, 1.75, "past"))),
    marker,
  );
  const now = trend.now != null && html("b", formatMeasure(trend, trend.now));
  return html(
    "figure.chart",
    html("figcaption", html("span", trend.measure), now, growthLabel(trend)),
    chart,
    readout,
  );
}

// `rows` are [name, amount, class]. Bars are to the scale of the largest.
function rankedBars(rows, format) {
  const amounts = rows.map(([, amount]) => amount);
  const most = largest(amounts) || 1;
  const row = ([name, amount, kind]) => [
    html("span.name", name),
    html("span", html("i", { class: kind, style: `width: ${percent(amount / most)}` })),
    html("span.number", format(amount)),
  ];
  return html("div.ranked", rows.map(row));
}
