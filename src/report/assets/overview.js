// The run as a whole: its statuses, its totals, and where its time went.

function statusChip(status, count, filter) {
  const toggle = () => {
    if (!filter.statuses.delete(status)) filter.statuses.add(status);
    chip.setAttribute("aria-pressed", filter.statuses.has(status));
    filter.changed();
  };
  const properties = { class: status, "aria-pressed": "false", title: "Show only these", onclick: toggle };
  const chip = html(
    "button.chip",
    properties,
    statusSign(status),
    html("b", formatCount(count)),
    " ",
    status === "warning" ? "with a warning" : spell(status),
  );
  return chip;
}

function pageHeader(filter) {
  const { id, ref, commit, began } = data.run;
  const byStatus = groupBy(cells, (cell) => cell.verdict);
  const counts = [...STATUSES.keys()].flatMap((s) => (byStatus.has(s) ? [[s, byStatus.get(s).length]] : []));
  const facts = [countOf(cells.length, "cell"), ref?.replace(/^refs\/heads\//, ""), commit?.slice(0, 12)];
  return html(
    "header.run",
    html("h1", html("span.faint", "Run "), html("span.name", id)),
    html(
      "p.faint",
      [...facts, began && formatDate(began)].filter(Boolean).map((fact) => html("span.name", fact)),
    ),
    html(
      "div.chips",
      counts.map(([status, count]) => statusChip(status, count, filter)),
    ),
    stackedBar(counts),
    data.problems.slice(0, 5).map((problem) => html("p.finding.warn", problem)),
  );
}

function totals() {
  const { runner_time, bytes, sent_bytes, stored_bytes, read_requests, write_requests } = data.usage;
  const times = cells.map((cell) => cell.time.now ?? 0);
  const total = (name, value, remark) =>
    html("div.card", html("dt", name), html("dd", value), html("dd.faint", remark));
  const storage = data.charges.filter((charge) => charge.name === "all_storage");
  return html(
    "dl.totals",
    total("Export time", formatDuration(sum(times)), `of ${formatDuration(runner_time)} in all phases`),
    total(
      "Exported",
      formatSize(bytes),
      `by ${countOf(cells.filter((cell) => cell.size.now != null).length, "cell")}`,
    ),
    total("Sent", formatSize(sent_bytes), bytes > 0 && `${formatShare(sent_bytes / bytes)} of exported`),
    stored_bytes != null &&
      total("Stored", formatSize(stored_bytes), [`all runs in ${data.scopes.join(" and ")}, `, totalOf(storage), " a month"]),
    total("Cost", runCost(), `with ${countOf(read_requests + write_requests, "request")}`),
  );
}

// Of [name, seconds] pairs: the total for each name, the largest first.
function largestTotals(pairs, most) {
  const totalsByName = [...groupBy(pairs, ([name]) => name)].map(([name, same]) => [
    name,
    sum(same.map(([, s]) => s)),
  ]);
  return totalsByName.sort(([, a], [, b]) => b - a).slice(0, most);
}

function timeCard() {
  const phases = largestTotals(
    cells.flatMap((cell) => cell.phases),
    PHASES.length,
  )
    .sort(([a], [b]) => PHASES.indexOf(a) - PHASES.indexOf(b))
    .map(([name, seconds]) => [name, seconds, name]);
  const timed = cells.filter((cell) => cell.time.now != null);
  const part = (title, rows, least) =>
    rows.length >= least && [html("h3", title), rankedBars(rows, formatDuration)];
  const exportsBy = (keyOf) =>
    largestTotals(
      timed.map((cell) => [keyOf(cell), cell.time.now]),
      5,
    );
  return card(
    "time",
    "Where the time goes",
    phases.length > 0 ? rankedBars(phases, formatDuration) : html("p.faint", "No cell ran."),
    part(
      "Longest sections of the exports",
      largestTotals(
        cells.flatMap((cell) => cell.sections),
        5,
      ),
      1,
    ),
    part("Slowest models", exportsBy(modelOf), 2),
  );
}
