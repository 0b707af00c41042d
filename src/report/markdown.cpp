#include "report/markdown.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "report/escaping.hpp"

namespace tonnage::report {
namespace {

// Those of `cells` that most need attention, in their own order.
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

// With at most `most` entries in each of its lists.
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
