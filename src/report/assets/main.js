// The order of the page.

const filter = new Filter();
const [grid, failures, findings] = [gridCard(filter), failuresCard(), findingsCard()];
// A small grid leaves room for the failures beside it.
const outcome = isDense ? [grid, failures, findings] : [html("div.pile", grid, findings), failures];
document.body.append(
  html(
    "main",
    pageHeader(filter),
    changesCard(),
    totals(),
    cells.length > 0 && [html("div.row", outcome), listCard(filter)],
    html("div.row", timeCard(), costsCard()),
    html("footer.faint", document.querySelector("meta[name=generator]").content),
  ),
);
followLinksToCells();
