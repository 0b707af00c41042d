// The run's data, and the means to show it. Text reaches the page only as text nodes and attribute values.

const data = JSON.parse(document.getElementById("data").textContent);

// The most urgent first. Each has a sign, so that none is told by its colour alone.
const STATUSES = new Map([
  ["failed", "✕"],
  ["timed_out", "◷"],
  ["missing", "?"],
  ["cancelled", "⊘"],
  ["over_budget", "▲"],
  ["warning", "!"],
  ["passed", "✓"],
  ["cached", "↺"],
  ["skipped", "–"],
]);
const PHASES = ["setup", "export", "check", "upload"];

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number ?? 0), 0);

const cells = data.cells;
for (const namesakes of groupBy(cells, (cell) => cell.name).values()) {
  for (const cell of namesakes) {
    [cell.time, cell.memory, cell.size] = cell.trends;
    // An export that stopped early has not become faster or leaner.
    if (cell.failure?.phase === "export" || cell.status === "cancelled") {
      for (const trend of cell.trends) trend.isPartial = true;
    }
    cell.warnings = cell.findings.filter((finding) => finding.level !== "note");
    // A cell with a warning must not look like a clean pass.
    cell.verdict = cell.isWarned ? "warning" : cell.status;
    const isAlone = namesakes.length === 1;
    cell.label = isAlone ? cell.name : `${cell.name} on ${cell.runner}`;
    cell.link = `#${new URLSearchParams({ cell: cell.name, ...(isAlone ? {} : { runner: cell.runner }) })}`;
  }
}

// A property that starts with "on" is a listener. Null and false stand for no attribute, or no child.
function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child);
  }
  return node;
}

// html("td.number", { title: "…" }, "text", child)
function html(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const { class: more, ...properties } = rest[0]?.constructor === Object ? rest.shift() : {};
  const names = [...classes, more].filter(Boolean).join(" ") || null;
  return fill(document.createElement(tag), { class: names, ...properties }, rest);
}

const svg = (tag, properties, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

const card = (id, title, ...children) => html("section.card", { id }, html("h2", title), children);

// Draws `items` into `parent` a batch at a time, and returns the button that draws the next.
function inBatches(parent, items, batchSize, draw) {
  let shown = 0;
  const showMore = () => {
    parent.append(...items.slice(shown, shown + batchSize).map((item, i) => draw(item, shown + i)));
    shown += batchSize;
    batchSize *= 2;
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${formatCount(items.length - shown)} left)`;
  };
  const button = html("button.more", { onclick: showMore });
  showMore();
  return button;
}

const spell = (identifier) => identifier.replaceAll("_", " ");
const formatCount = (count) => count.toLocaleString("en-US");
const formatNumber = (number) => number.toLocaleString("en-US", { maximumSignificantDigits: 4 });
const countOf = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatShare = (share) => `${Number((100 * share).toPrecision(share < 0.1 ? 2 : 3))}%`;
const formatDate = (seconds) =>
  new Date(seconds * 1000).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

function formatDuration(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(seconds < 9.995 ? 2 : 1)}s`;
  const whole = Math.round(seconds);
  const parts = [
    [Math.floor(whole / 3600), "h"],
    [Math.floor(whole / 60) % 60, "m"],
    [whole % 60, "s"],
  ];
  const shown = parts.slice(0, whole < 3600 ? 3 : 2).filter(([count]) => count > 0);
  return shown.map(([count, unit]) => formatCount(count) + unit).join("");
}

function formatSize(bytes) {
  if (bytes < 1000) return `${Math.round(bytes)} B`;
  let [value, prefix] = [bytes / 1000, 0];
  for (; value >= 999.95; value /= 1000) ++prefix;
  return `${value.toFixed(value < 9.995 ? 2 : 1)} ${"kMGTPE"[prefix]}B`;
}

const isMetric = ({ measure }) => !["time", "memory", "size"].includes(measure);

function formatMeasure({ measure }, value) {
  if (measure === "time") return formatDuration(value);
  return measure === "memory" || measure === "size" ? formatSize(value) : formatNumber(value);
}

// Against main; null without both.
const growthOf = ({ now, usual, isPartial }) =>
  now != null && usual && !isPartial ? (now - usual) / Math.abs(usual) : null;

const statusSign = (status) =>
  html("span.sign", { class: status, "aria-hidden": true }, STATUSES.get(status));
const cellLink = (cell) => html("a.name", { href: cell.link }, cell.label);

// Why a cell has its status, in a line.
function noteOn(cell) {
  if (cell.status === "missing") return "never reported";
  if (cell.failure) return cell.failure.message;
  return cell.warnings[0]?.message ?? (cell.flaky ? "flaky: it needed a retry" : cell.reason);
}
