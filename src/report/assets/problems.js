// Failures, grouped by signature, and the findings on cells that exported.

const BASELINES = { new: "new", failing_on_main: "already failing on main", no_baseline: "no baseline" };

function failureFacts({ failure }, baseline = failure.baseline) {
  const badge = html("span.badge", { class: baseline === "new" ? "failed" : "skipped" }, BASELINES[baseline]);
  return html("p.faint", badge, ` ${spell(failure.cause)} in ${failure.phase}`);
}

// The end of the log, with the lines that the diagnosis rests on marked.
function logExcerpt({ failure, log }) {
  const lines = log ? log.split("\n") : failure.evidence;
  const line = (text) => html(log && failure.evidence.includes(text) ? "mark" : "span", `${text}\n`);
  return lines.length > 0 && html("pre.log", { tabindex: 0 }, lines.map(line));
}

function failureGroup(group, position) {
  const members = group.cells.map((index) => cells[index]);
  const [example] = members;
  const drawOnce = () => {
    if (details.children.length > 1) return;
    const links = html("div.links");
    const more = inBatches(links, members, 6, cellLink);
    const log = logExcerpt(example);
    const { message, signature, evidence } = example.failure;
    const isRepeat = [signature, ...evidence].some((line) => line.includes(message));
    fill(details, {}, [!isRepeat && html("p", message), log, links, more]);
    if (log) log.scrollTop = log.scrollHeight;
  };
  const facts = fill(failureFacts(example, group.baseline), {}, [`, ${countOf(members.length, "cell")}`]);
  const summary = html("summary", html("code", example.failure.signature), facts);
  const details = html("details", { open: position === 0, ontoggle: drawOnce }, summary);
  return details;
}

function failuresCard() {
  if (data.groups.length === 0) return null;
  const groups = html("div");
  return card("failures", "Failures", groups, inBatches(groups, data.groups, 5, failureGroup));
}

function findingsCard() {
  const found = cells.flatMap((cell) => cell.warnings.map((finding) => ({ cell, ...finding })));
  if (found.length === 0) return null;
  found.sort((a, b) => (b.level === "fail") - (a.level === "fail"));
  const lines = html("div");
  const line = ({ cell, level, message }) =>
    html("p.finding", { class: level }, cellLink(cell), " ", message);
  return card("findings", "Budgets and warnings", lines, inBatches(lines, found, isDense ? 12 : 4, line));
}
