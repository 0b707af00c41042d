// What the run did to each model, against main.

const CHANGE_COLUMNS = ["size", "metrics", "time", "memory"];

function changeRow(cell, columns) {
  const figure = (name) => html("td", { "data-label": name }, cell.changes[name]);
  return html(
    "tr",
    html(
      "th",
      { scope: "row" },
      statusSign(cell.verdict),
      html("div", cellLink(cell), html("small", cell.changes.why)),
    ),
    columns.map(figure),
  );
}

function changesTable(changed) {
  const columns = CHANGE_COLUMNS.filter((name) => changed.some((cell) => cell.changes[name]));
  const rows = html("tbody");
  const more = inBatches(rows, changed, 10, (cell) => changeRow(cell, columns));
  const titles = ["cell", ...columns].map((name) => html("th", { scope: "col" }, name));
  return [html("table", html("thead", html("tr", titles)), rows), more];
}

function changesCard() {
  if (data.compared === 0 && data.caveats.length === 0) return null;
  const changed = data.changed.map((index) => cells[index]);
  const unchanged = data.compared - changed.length;
  const caveats = html("div");
  const { how, lines } = data.accept;
  return card(
    "changes",
    "Against main",
    changed.length > 0 && changesTable(changed),
    unchanged > 0 && html("p.faint", `${countOf(unchanged, "cell")} unchanged.`),
    lines.length > 0 && [html("p", how.replaceAll("`", "")), html("pre.log", html("span", lines.join("\n")))],
    caveats,
    inBatches(caveats, data.caveats, 4, (message) => html("p.finding.note", message)),
  );
}
