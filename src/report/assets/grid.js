// The matrix: models down and configs across. A large one has small tiles, in blocks that wrap.

const modelOf = (cell) => cell.model || cell.name;
const configOf = (cell) => cell.config || "command";

const allConfigs = [...new Set(cells.map(configOf))];
const isDense = new Set(cells.map(modelOf)).size > 16 || allConfigs.length > 8;

function chunksOf(items, size) {
  const count = Math.ceil(items.length / size);
  const even = Math.ceil(items.length / count);
  return Array.from({ length: count }, (_, i) => items.slice(i * even, (i + 1) * even));
}

function tileOf(cell) {
  const { now, budget } = cell.time;
  const hasFigures = now != null && !cell.failure;
  const title = [`${cell.label}: ${spell(cell.status)}`, now != null && formatDuration(now), noteOn(cell)];
  const properties = {
    class: cell.verdict,
    href: cell.link,
    title: title.filter(Boolean).join("\n"),
    // Thousands of stops would trap a keyboard. The list below has the same links.
    tabindex: isDense && -1,
  };
  if (isDense) return html("a.tile", properties, STATUSES.get(cell.verdict));
  return html(
    "a.tile",
    properties,
    html("b", `${STATUSES.get(cell.verdict)} ${hasFigures ? formatDuration(now) : spell(cell.status)}`),
    html("small", cell.size.now != null ? formatSize(cell.size.now) : spell(cell.failure?.cause ?? "")),
    hasFigures && budget ? html("i", { style: `width: ${percent(Math.min(now / budget, 1))}` }) : null,
  );
}

// `rows` are [model, its cells].
function gridBlock(configs, rows, tiles) {
  const heading = (scope, name) => html("th", { scope, title: name }, html("span.name", name));
  const row = ([model, members]) => {
    const slots = groupBy(members, configOf);
    const slot = (config) =>
      html(
        "td",
        slots.get(config)?.map((cell) => tiles.get(cell)),
      );
    return html("tr", heading("row", model), configs.map(slot));
  };
  const head = html(
    "thead",
    html(
      "tr",
      html("td"),
      configs.map((config) => heading("col", config)),
    ),
  );
  return html("table", { style: `--configs: ${configs.length}` }, head, html("tbody", rows.map(row)));
}

function gridCard(filter) {
  const tiles = new Map(cells.map((cell) => [cell, tileOf(cell)]));
  const blocks = chunksOf(allConfigs, 24).flatMap((configs) => {
    const rows = groupBy(
      cells.filter((cell) => configs.includes(configOf(cell))),
      modelOf,
    );
    return chunksOf([...rows], 25).map((some) => gridBlock(configs, some, tiles));
  });
  filter.watch((shown) => {
    const wanted = new Set(shown);
    for (const [cell, tile] of tiles) tile.classList.toggle("dimmed", !wanted.has(cell));
  });
  // Names take the same width in every block, so that blocks line up.
  const longestName = largest(cells.map((cell) => modelOf(cell).length));
  const section = card(
    "grid",
    "Matrix",
    html("div.blocks", { style: `--longest-name: ${longestName}` }, blocks),
  );
  section.classList.add(isDense ? "dense" : "roomy");
  return section;
}
