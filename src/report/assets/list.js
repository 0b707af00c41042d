// A row for each cell, and the filter that the list shares with the grid.

const urgencyOf = (cell) => -[...STATUSES.keys()].indexOf(cell.verdict);

// Each gives a number, and the largest comes first.
const ORDERS = new Map([
  ["Problems first", urgencyOf],
  ["As planned", () => 0],
  ["Time", (cell) => cell.time.now],
  ["Share of budget", ({ time }) => (time.budget && time.now != null ? time.now / time.budget : null)],
  ["Slowdown", (cell) => growthOf(cell.time)],
  ["Memory", (cell) => cell.memory.now],
  ["Memory growth", (cell) => growthOf(cell.memory)],
  ["Size", (cell) => cell.size.now],
  ["Size growth", (cell) => growthOf(cell.size)],
  ["Bytes sent", (cell) => cell.sent],
]);

class Filter {
  statuses = new Set();
  words = [];
  #watchers = [];

  // Calls `watcher` with the cells that pass, now and after each change.
  watch(watcher) {
    this.#watchers.push(watcher);
    watcher(this.passing());
  }

  changed() {
    const passing = this.passing();
    for (const watcher of this.#watchers) watcher(passing);
  }

  passing() {
    return cells.filter((cell) => {
      if (this.statuses.size > 0 && !this.statuses.has(cell.verdict)) return false;
      const text = `${cell.label} ${noteOn(cell)}`.toLowerCase();
      return this.words.every((word) => text.includes(word));
    });
  }
}

const trendColumn = (name, trend) =>
  html(
    "td.trend",
    { "data-label": name },
    html(
      "div",
      sparkline(trend),
      trend.now != null && html("span", formatMeasure(trend, trend.now), " ", growthLabel(trend)),
    ),
  );

function budgetColumn({ time, failure }, longest) {
  if (time.now == null || failure) return html("td.against");
  const { now, budget } = time;
  const share = budget
    ? `${Math.round((100 * now) / budget)}% of ${formatDuration(budget)}`
    : "no time budget";
  const tone = !budget ? "export" : now > budget ? "over_budget" : "passed";
  return html("td.against", { class: tone }, budgetBar(time, longest), html("small", share));
}

function listRow(cell, longest) {
  const note = [
    cell.status !== "passed" && !cell.reason.startsWith(cell.status) && spell(cell.status),
    noteOn(cell),
  ]
    .filter(Boolean)
    .join(": ");
  return html(
    "tr",
    html(
      "th",
      { scope: "row" },
      statusSign(cell.verdict),
      html("div", cellLink(cell), html("small", { title: note }, note)),
    ),
    budgetColumn(cell, longest),
    trendColumn("time", cell.time),
    trendColumn("memory", cell.memory),
    trendColumn("size", cell.size),
    html("td.phases", cell.phases.length > 0 && phaseBar(cell.phases)),
    html("td.number.sent", cell.sent != null && formatSize(cell.sent)),
  );
}

function listCard(filter) {
  const longest = largest(cells.map((cell) => cell.time.now));
  const rows = html("tbody");
  const footer = html("div");
  const draw = (shown) => {
    const rank = (cell) => ORDERS.get(order.value)(cell) ?? -Number.MAX_VALUE;
    const sorted = [...shown].sort((a, b) => rank(b) - rank(a));
    rows.replaceChildren();
    const more = inBatches(rows, sorted, 25, (cell) => listRow(cell, longest));
    footer.replaceChildren(shown.length > 0 ? more : html("p.faint", "No cell matches."));
  };
  const options = [...ORDERS.keys()].map((name) => html("option", name));
  const order = html("select", { "aria-label": "Order", onchange: () => draw(filter.passing()) }, options);
  const search = html("input", {
    type: "search",
    placeholder: "Name or error",
    "aria-label": "Filter cells",
    oninput: () => {
      filter.words = search.value.toLowerCase().split(/\s+/);
      filter.changed();
    },
  });
  filter.watch(draw);
  const titles = ["Cell", "Time budget", "Time", "Peak memory", "Size", "Phases", "Sent"];
  const head = html(
    "thead",
    html(
      "tr",
      titles.map((title) => html("th", { scope: "col" }, title)),
    ),
  );
  return card(
    "cells",
    "Cells",
    html("div.tools", search, order),
    html("table", head, rows),
    footer,
    phaseLegend(),
  );
}
