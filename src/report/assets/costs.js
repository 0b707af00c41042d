// What the run used and what that costs, at prices that the reader can change.

const CHARGES = {
  runner: ["Runner time", formatDuration(data.usage.runner_time)],
  writes: ["Writes and listings", formatCount(data.usage.write_requests)],
  reads: ["Reads", formatCount(data.usage.read_requests)],
  sent: ["Sent to the store", formatSize(data.usage.sent_bytes)],
  added_storage: ["Keeping what was sent", formatSize(data.usage.sent_bytes), "monthly"],
  all_storage: [`Keeping all runs in ${data.scopes.join(" and ")}`, formatSize(data.usage.stored_bytes), "monthly"],
};
const isMonthly = (charge) => CHARGES[charge.name][2] === "monthly";

// A run's requests cost a fraction of a cent, which must not read as nothing.
function formatMoney(amount) {
  const digits = amount > 0 && amount < 0.1 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 2 };
  const sign = /\p{L}$/u.test(data.currency) ? `${data.currency} ` : data.currency;
  return sign + amount.toLocaleString("en-US", { maximumFractionDigits: 2, ...digits });
}

const prices = new Map(data.charges.map((charge) => [charge.price_name, charge.price]));
const priceWatchers = [];

// Text that follows the prices.
function totalOf(charges) {
  const total = html("span");
  const update = () => {
    const costs = charges.map((charge) => charge.quantity * prices.get(charge.price_name));
    total.textContent = formatMoney(sum(costs));
  };
  priceWatchers.push(update);
  update();
  return total;
}

const runCost = () => totalOf(data.charges.filter((charge) => !isMonthly(charge)));

function priceInput({ price_name: name, unit }) {
  const input = html("input", {
    type: "number",
    min: 0,
    step: "any",
    name,
    value: prices.get(name),
    "aria-label": `Price of ${name}, per ${unit}`,
    oninput: () => {
      prices.set(name, Math.max(input.valueAsNumber || 0, 0));
      for (const update of priceWatchers) update();
    },
  });
  priceWatchers.push(() => input !== document.activeElement && (input.value = prices.get(name)));
  return input;
}

function costsCard() {
  const row = (charge) => {
    const [label, used] = CHARGES[charge.name];
    return html(
      "tr",
      { "data-charge": charge.name },
      html("th", { scope: "row" }, label, " ", html("span.faint", used)),
      html("td.price", priceInput(charge), html("span.faint", `per ${charge.unit}`)),
      html("td.number", totalOf([charge]), isMonthly(charge) && html("span.faint", " /mo")),
    );
  };
  const total = html("tr.total", html("th", { colspan: 2 }, "This run"), html("td.number", runCost()));
  const [once, monthly] = [false, true].map((wanted) => data.charges.filter((c) => isMonthly(c) === wanted));
  return card(
    "costs",
    "Where the money goes",
    html("table", html("tbody", once.map(row), total, monthly.map(row))),
    html("p.faint", "Requests are those of the cells' uploads. Change a price here, or set it with --price."),
  );
}
