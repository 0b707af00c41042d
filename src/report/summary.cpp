#include "report/summary.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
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
  if (cell.flaky) notes.emplace_back("flaky");
  if (cell.exported() && !cell.stored && !cell.digest.empty()) notes.emplace_back("not uploaded");
  return join(notes, "; ");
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

Table Summary::table_of(const CellList& shown) const {
  std::map<std::string, int> rows_of_name;
  for (const Record& cell : cells) ++rows_of_name[cell.name];
  const bool side_by_side = rows_of_name.size() < cells.size();
  Table table({{"cell"},
               {"runner"},
               {"status"},
               {"time", Align::right},
               {"budget", Align::right},
               {"cpu", Align::right},
               {"memory", Align::right},
               {"size", Align::right},
               {"sent", Align::right},
               {"note"}});
  for (const Record* row : shown) {
    const Record& cell = *row;
    const bool ran = cell.seconds > Seconds(0);
    table.add_row({cell.name, side_by_side ? cell.runner : "", name_of(cell.status),
                   ran ? format_duration(cell.seconds) : "",
                   cell.budget_seconds ? format_duration(*cell.budget_seconds) : "",
                   ran ? format_duration(cell.cpu_seconds) : "", ran ? format_size(cell.peak_rss_bytes) : "",
                   cell.digest.empty() ? "" : format_size(cell.bytes),
                   cell.stored ? format_size(cell.sent_bytes) : "", note_on(cell)});
  }
  return table;
}

std::vector<std::string> Summary::finding_messages() const {
  std::vector<std::string> messages;
  for (const Record& cell : cells) {
    for (const ledger::Finding& finding : cell.findings) {
      if (finding.level == ledger::Level::note) continue;
      messages.push_back(fmt::format("{}: {}: {}",
                                     finding.level == ledger::Level::fail ? "over budget" : "warning",
                                     cell.name, finding.message));
    }
  }
  return messages;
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

ledger::Baseline FailureGroup::baseline() const {
  const auto any_is = [this](ledger::Baseline wanted) {
    return std::ranges::any_of(cells, [&](const Record* cell) { return cell->failure->baseline == wanted; });
  };
  if (any_is(ledger::Baseline::new_failure)) return ledger::Baseline::new_failure;
  return any_is(ledger::Baseline::failing_on_main) ? ledger::Baseline::failing_on_main
                                                   : ledger::Baseline::none;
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
  std::uint64_t exported = 0;
  std::uint64_t sent = 0;
  for (const Record& cell : cells) {
    ++counts[cell.status];
    exported += cell.exported() ? cell.bytes : 0;
    sent += cell.sent_bytes;
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(status)));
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

std::string_view describe(ledger::Baseline baseline) {
  if (baseline == ledger::Baseline::none) return "no baseline";
  return baseline == ledger::Baseline::new_failure ? "new" : "already failing on main";
}

std::string as_text(const Summary& summary) {
  std::string text = summary.table_of(summary.all_cells()).text();
  for (const FailureGroup& group : summary.failure_groups()) {
    text += fmt::format("\n{}\n", escape_line(group.title()));
    const std::string details = group.details();
    for (const std::string_view line : split(details, '\n')) text += fmt::format("  {}\n", line);
  }
  text += "\n";
  for (const std::string& message : summary.finding_messages()) text += escape_line(message) + "\n";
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
