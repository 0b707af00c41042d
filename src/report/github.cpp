// A run as GitHub shows it: annotations, and Markdown for a step's summary.
#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "report/escaping.hpp"
#include "report/summary.hpp"

namespace tonnage::report {
namespace {

using Annotations = std::vector<ci::Annotation>;

void add_unfinished(const Summary& summary, ledger::Status status, std::string_view outcome,
                    Annotations& errors) {
  CellList cells = summary.all_cells();
  std::erase_if(cells, [&](const ledger::Record* cell) { return cell->status != status; });
  if (cells.empty()) return;
  errors.push_back({ci::Severity::error, fmt::format("{} {}", count_of(cells.size(), "cell"), outcome),
                    join_some(names_of(cells), 20)});
}

void merge_overflow(Annotations& annotations, std::string_view noun) {
  if (annotations.size() <= ci::max_annotations) return;
  std::vector<std::string> titles;
  for (std::size_t i = ci::max_annotations - 1; i < annotations.size(); ++i)
    titles.push_back(annotations[i].title);
  annotations.resize(ci::max_annotations);
  annotations.back().title = fmt::format("{} more {}", titles.size(), noun);
  annotations.back().message = join(titles, "\n");
}

// Returns the `most` cells that most need attention, in their original order.
CellList most_urgent(CellList cells, std::size_t most) {
  if (cells.size() <= most) return cells;
  std::ranges::stable_sort(cells, {}, [](const ledger::Record* cell) {
    const bool is_fine = cell->exported() || cell->status == ledger::Status::skipped;
    return std::pair(is_fine, cell->findings.empty());
  });
  cells.resize(most);
  std::ranges::sort(cells);
  return cells;
}

std::string left_out_note(std::size_t count, std::size_t most, std::string_view noun) {
  if (count <= most) return "";
  return fmt::format("\n*{} left out for space; `tonnage report` has everything.*\n\n",
                     count_of(count - most, noun));
}

// Renders the summary with at most `most` entries in each of its lists.
std::string markdown_of(const Summary& summary, std::size_t most) {
  std::string text =
      fmt::format("## Exports of run {}\n\n{}\n\n", markdown_text(summary.run), summary.headline());
  const std::vector<FailureGroup> groups = summary.failure_groups();
  for (const FailureGroup& group : groups | std::views::take(std::min(most, groups.size()))) {
    text += fmt::format("### {}\n\n{}\n", markdown_text(group.title()), markdown_block(group.details()));
  }
  text += left_out_note(groups.size(), most, "failure");
  const std::vector<std::string> messages = summary.finding_messages();
  for (const std::string& message : messages | std::views::take(std::min(most, messages.size())))
    text += fmt::format("- {}\n", markdown_text(message));
  text += left_out_note(messages.size(), most, "finding") + (messages.empty() ? "" : "\n");
  return text + summary.table_of(most_urgent(summary.all_cells(), most)).markdown() +
         left_out_note(summary.cells.size(), most, "cell");
}

}  // namespace

Annotations annotations_of(const Summary& summary) {
  Annotations errors;
  Annotations warnings;
  for (const FailureGroup& group : summary.failure_groups())
    errors.push_back({ci::Severity::error, group.title(), group.details()});
  if (!summary.damage.empty())
    errors.push_back(
        {ci::Severity::error, count_of(summary.damage.size(), "damaged record"), join(summary.damage, "\n")});
  add_unfinished(summary, ledger::Status::missing, "never reported", errors);
  add_unfinished(summary, ledger::Status::cancelled, "cancelled", errors);
  for (const ledger::Record& cell : summary.cells) {
    for (const ledger::Finding& finding : cell.findings) {
      if (finding.level == ledger::Level::fail)
        errors.push_back({ci::Severity::error, cell.name, finding.message});
      if (finding.level == ledger::Level::warn)
        warnings.push_back({ci::Severity::warning, cell.name, finding.message});
    }
  }
  merge_overflow(errors, "errors");
  merge_overflow(warnings, "warnings");
  errors.insert(errors.end(), warnings.begin(), warnings.end());
  return errors;
}

std::string as_markdown(const Summary& summary, std::size_t most_bytes) {
  std::string text = markdown_of(summary, SIZE_MAX);
  for (std::size_t most = summary.cells.size(); text.size() > most_bytes;) {
    if (most == 0) return "";
    // Size is about proportional to entries, so this takes a round or two.
    most = most * most_bytes / text.size() * 19 / 20;
    text = markdown_of(summary, most);
  }
  return text;
}

}  // namespace tonnage::report
