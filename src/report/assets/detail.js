// Everything about one cell, in a dialog that a link can open.

function factsOf(cell) {
  const ran = cell.time.now != null;
  const facts = [
    ["Runner", cell.runner],
    ["Attempt", cell.attempt > 1 && cell.attempt],
    [
      "CPU time",
      ran && `${formatDuration(cell.cpu)} (${(cell.cpu / (cell.time.now || 1)).toFixed(1)} cores)`,
    ],
    ["Sent", cell.sent != null && `${formatSize(cell.sent)} in ${countOf(cell.requests, "request")}`],
    ["Timing", cell.contended && "beside other cells"],
    ["Flaky", cell.flaky && "it needed a retry"],
  ];
  const fact = ([name, value]) => html("div", html("dt", name), html("dd", value));
  return html("dl.facts", facts.filter(([, value]) => value).map(fact));
}

function breakdownsOf(cell) {
  const part = (title, rows, format) =>
    rows.length > 0 && html("div", html("h3", title), rankedBars(rows, format));
  const filesTitle = cell.fileCount > cell.files.length ? "Largest files" : "Files";
  return html(
    "div.columns",
    part(
      "Phases",
      cell.phases.map(([name, seconds]) => [name, seconds, name]),
      formatDuration,
    ),
    part("Sections of the export", cell.sections, formatDuration),
    part("Peak memory of the sections", cell.sectionPeaks, formatSize),
    part(filesTitle, cell.files, formatSize),
  );
}

function cellDetail(cell, close) {
  const charted = cell.trends.filter((trend) => knownValues(trend).length > 0);
  const note = cell.status === "missing" ? "It was planned, and no job reported on it." : cell.reason;
  return html(
    "div.detail",
    html(
      "header",
      statusSign(cell.verdict),
      html("h2.name", { id: "detail-title" }, cell.name),
      html("span.badge", { class: cell.verdict }, spell(cell.verdict)),
      html("button.close", { onclick: close, "aria-label": "Close" }, "✕"),
    ),
    factsOf(cell),
    note && html("p", note),
    cell.changes?.why && html("p", `Against main, ${cell.changes.why}.`),
    cell.findings.map((finding) => html("p.finding", { class: finding.level }, finding.message)),
    cell.unarmed.map((reason) => html("p.finding.note", `not checked: ${reason}`)),
    cell.failure && [html("p.finding.failed", cell.failure.message), failureFacts(cell), logExcerpt(cell)],
    html(
      "div.columns",
      charted.map((trend) => historyChart(cell, trend)),
    ),
    charted.length > 0 &&
      cell.pastRuns.length === 0 &&
      html("p.faint", "Main has no history on this runner yet."),
    breakdownsOf(cell),
  );
}

function followLinksToCells() {
  const close = () => dialog.close();
  const dialog = html("dialog", {
    "aria-labelledby": "detail-title",
    onclick: (event) => event.target === dialog && close(),
    onclose: () => dialog.open || history.replaceState(null, "", location.href.split("#")[0]),
  });
  const follow = () => {
    const cell = cells.find(({ link }) => link === `#${new URLSearchParams(location.hash.slice(1))}`);
    if (!cell) return close();
    dialog.replaceChildren(cellDetail(cell, close));
    if (!dialog.open) dialog.showModal();
    for (const log of dialog.querySelectorAll(".log")) log.scrollTop = log.scrollHeight;
  };
  document.body.append(dialog);
  addEventListener("hashchange", follow);
  follow();
}
