#include "report/summary.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/changes.hpp"
#include "report/escaping.hpp"

namespace tonnage::report {
namespace {

using ledger::Record;
using ledger::Status;

std::string note_on(const Record& cell) {
  if (cell.status == Status::missing) return "never reported";
  if (cell.failure) return cell.failure->cause;
  std::vector<std::string> notes;
  if (!cell.reason.empty()) notes.push_back(cell.reason);
  if (is_warned(cell)) notes.emplace_back("warning");
  if (cell.flaky) notes.emplace_back("flaky");
  if (cell.exported() && !cell.stored && !cell.digest.empty()) notes.emplace_back("not uploaded");
  return join(notes, "; ");
}

// Names a cell, with its runner class if it has results from several.
class Labels {
public:
  explicit Labels(const std::vector<Record>& cells) {
    for (const Record& cell : cells) ++counts_[cell.name];
  }

  [[nodiscard]] bool has_namesake(const Record& cell) const { return counts_.at(cell.name) > 1; }

  std::string operator()(const Record& cell) const {
    return has_namesake(cell) ? fmt::format("{} on {}", cell.name, cell.runner) : cell.name;
  }

private:
  std::map<std::string_view, int> counts_;
};

std::string describe_changes(const Record& cell, const std::string& label) {
  const Changes changes = changes_of(cell);
  std::vector<std::string> parts = {changes.size.empty() ? "" : "size " + changes.size, changes.metrics,
                                    changes.why};
  std::erase(parts, "");
  if (parts.empty()) parts = {"time " + changes.time, "memory " + changes.memory};
  return fmt::format("against main: {}: {}", label, join(parts, "; "));
}

}  // namespace

std::vector<std::string> names_of(const CellList& cells) {
  std::vector<std::string> names;
  names.reserve(cells.size());
  for (const Record* cell : cells) names.push_back(cell->name);
  return names;
}

CellList Summary::all_cells() const {
  CellList all;
  all.reserve(cells.size());
  for (const Record& cell : cells) all.push_back(&cell);
  return all;
}

CellList Summary::changed_cells() const {
  CellList changed = all_cells();
  std::erase_if(changed, [](const Record* cell) { return !has_changed(*cell); });
  std::ranges::stable_sort(changed, {}, [](const Record* cell) {
    return std::pair(cell->status != Status::over_budget, !is_warned(*cell));
  });
  return changed;
}

bool Summary::has_namesakes() const {
  std::set<std::string_view> names;
  return std::ranges::any_of(cells, [&](const Record& cell) { return !names.insert(cell.name).second; });
}

Table Summary::comparison_of(const CellList& shown) const {
  const bool side_by_side = has_namesakes();
  Table table({{"cell"}, {"runner"}, {"status"}, {"size"}, {"metrics"}, {"time"}, {"memory"}, {"why"}});
  for (const Record* cell : shown) {
    const Changes changes = changes_of(*cell);
    table.add_row({cell->name, side_by_side ? cell->runner : "",
                   is_warned(*cell) ? "warning" : name_of(cell->status), changes.size, changes.metrics,
                   changes.time, changes.memory, has_changed(*cell) ? changes.why : ""});
  }
  return table;
}

Table Summary::table_of(const CellList& shown) const {
  const bool side_by_side = has_namesakes();
  Table table({{"cell"},
               {"runner"},
               {"status"},
               {"time", Align::right},
               {"budget", Align::right},
               {"cpu", Align::right},
               {"memory", Align::right},
               {"size", Align::right},
               {"sent", Align::right},
               {"metrics"},
               {"note"}});
  for (const Record* row : shown) {
    const Record& cell = *row;
    const bool ran = cell.seconds > Seconds(0);
    table.add_row({cell.name, side_by_side ? cell.runner : "", name_of(cell.status),
                   ran ? format_duration(cell.seconds) : "",
                   cell.budget_seconds ? format_duration(*cell.budget_seconds) : "",
                   ran ? format_duration(cell.cpu_seconds) : "", ran ? format_size(cell.peak_rss_bytes) : "",
                   cell.digest.empty() ? "" : format_size(cell.bytes),
                   cell.stored ? format_size(cell.sent_bytes) : "", describe_metrics(cell), note_on(cell)});
  }
  return table;
}

std::vector<std::string> Summary::finding_messages() const {
  std::vector<std::string> failures;
  std::vector<std::string> warnings;
  const Labels label_of(cells);
  for (const Record& cell : cells) {
    for (const ledger::Finding& finding : cell.findings) {
      if (finding.level == ledger::Level::fail)
        failures.push_back(fmt::format("over budget: {}: {}", label_of(cell), finding.message));
      if (finding.level == ledger::Level::warn)
        warnings.push_back(fmt::format("warning: {}: {}", label_of(cell), finding.message));
    }
  }
  failures.insert(failures.end(), warnings.begin(), warnings.end());
  return failures;
}

std::vector<std::string> Summary::caveats() const {
  const Labels label_of(cells);
  std::map<std::pair<std::string_view, std::string>, std::vector<std::string>> labels_by_caveat;
  for (const Record& cell : cells) {
    for (const std::string& reason : unarmed_gates_of(cell))
      labels_by_caveat[{"not checked", reason}].push_back(label_of(cell));
    for (const ledger::Finding& finding : cell.findings) {
      if (finding.kind == "baseline") labels_by_caveat[{"note", finding.message}].push_back(label_of(cell));
    }
  }
  std::vector<std::string> lines;
  lines.reserve(labels_by_caveat.size());
  for (const auto& [caveat, labels] : labels_by_caveat)
    lines.push_back(fmt::format("{}: {}: {}", caveat.first, join_some(labels, 3), caveat.second));
  return lines;
}

std::vector<std::string> Summary::accepting_overrides() const {
  const Labels labels(cells);
  std::vector<std::string> lines;
  for (const Record& cell : cells) {
    const std::string line = accepting_override(cell, labels.has_namesake(cell));
    if (!line.empty()) lines.push_back(escape_line(line));
  }
  return lines;
}

std::vector<std::string> unarmed_gates_of(const Record& cell) {
  std::vector<std::string> reasons;
  for (const ledger::Finding& finding : cell.findings) {
    if (finding.is_unarmed_budget()) reasons.push_back(finding.message);
  }
  reasons.insert(reasons.end(), cell.unarmed.begin(), cell.unarmed.end());
  return reasons;
}

std::string FailureGroup::title() const {
  return fmt::format("{} ({}, {})", example.signature, count_of(cells.size(), "cell"), describe(baseline()));
}

std::string FailureGroup::details() const {
  std::vector<std::string> lines = {escape_line(join_some(names_of(cells), 20)),
                                    escape_line(example.message)};
  for (const std::string& line : example.evidence) lines.push_back(escape_line("| " + line));
  return join(lines, "\n");
}

ledger::FailureBaseline FailureGroup::baseline() const {
  const auto any_is = [this](ledger::FailureBaseline wanted) {
    return std::ranges::any_of(cells, [&](const Record* cell) { return cell->failure->baseline == wanted; });
  };
  if (any_is(ledger::FailureBaseline::new_failure)) return ledger::FailureBaseline::new_failure;
  return any_is(ledger::FailureBaseline::failing_on_main) ? ledger::FailureBaseline::failing_on_main
                                                          : ledger::FailureBaseline::none;
}

std::vector<FailureGroup> Summary::failure_groups() const {
  std::vector<FailureGroup> groups;
  std::map<std::string, std::size_t> positions;
  for (const Record& cell : cells) {
    if (!cell.failure) continue;
    const auto [position, is_new] = positions.emplace(cell.failure->signature, groups.size());
    if (is_new) groups.push_back({*cell.failure});
    groups[position->second].cells.push_back(&cell);
  }
  std::ranges::stable_sort(groups, std::greater{},
                           [](const FailureGroup& group) { return group.cells.size(); });
  return groups;
}

std::string Summary::headline() const {
  std::map<Status, int> counts;
  std::map<Status, int> warned;
  std::uint64_t exported = 0;
  std::uint64_t sent = 0;
  for (const Record& cell : cells) {
    ++counts[cell.status];
    warned[cell.status] += is_warned(cell) ? 1 : 0;
    exported += cell.exported() ? cell.bytes : 0;
    sent += cell.sent_bytes;
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, name_of(status)));
    if (warned[status] > 0) parts.back() += fmt::format(" ({} with a warning)", warned[status]);
  }
  const std::string bytes =
      exported > 0 ? fmt::format("; {} exported, {} sent", format_size(exported), format_size(sent)) : "";
  if (!damage.empty()) parts.push_back(count_of(damage.size(), "damaged record"));
  return parts.empty() ? "no cells" : join(parts, ", ") + bytes;
}

int Summary::exit_code() const {
  constexpr int over_budget = 3;
  if (!damage.empty()) return static_cast<int>(ErrorKind::damaged);
  if (std::ranges::any_of(
          cells, [](const Record& cell) { return !cell.exported() && cell.status != Status::skipped; })) {
    return static_cast<int>(ErrorKind::failed);
  }
  return std::ranges::count(cells, Status::over_budget, &Record::status) > 0 ? over_budget : 0;
}

std::string_view describe(ledger::FailureBaseline baseline) {
  if (baseline == ledger::FailureBaseline::none) return "no baseline";
  return baseline == ledger::FailureBaseline::new_failure ? "new" : "already failing on main";
}

std::string as_text(const Summary& summary) {
  std::string text = summary.table_of(summary.all_cells()).text();
  for (const FailureGroup& group : summary.failure_groups()) {
    text += fmt::format("\n{}\n", escape_line(group.title()));
    const std::string details = group.details();
    for (const std::string_view line : split(details, '\n')) text += fmt::format("  {}\n", line);
  }
  text += "\n";
  const Labels label_of(summary.cells);
  for (const Record* cell : summary.changed_cells())
    text += escape_line(describe_changes(*cell, label_of(*cell))) + "\n";
  for (const std::string& message : summary.finding_messages()) text += escape_line(message) + "\n";
  if (const std::vector<std::string> lines = summary.accepting_overrides(); !lines.empty())
    text += fmt::format("{}\n{}\n", how_to_accept, join(lines, "\n"));
  for (const std::string& message : summary.caveats()) text += escape_line(message) + "\n";
  return text + fmt::format("run {}: {}\n", escape_line(summary.run), summary.headline());
}

Json as_json(const Summary& summary) {
  Json failures = Json::array();
  for (const FailureGroup& group : summary.failure_groups()) {
    failures.push_back({{"signature", group.example.signature},
                        {"cause", group.example.cause},
                        {"baseline", group.baseline()},
                        {"cells", names_of(group.cells)}});
  }
  return {{"run", summary.run}, {"cells", summary.cells}, {"failures", failures}, {"damage", summary.damage}};
}

}  // namespace tonnage::report
