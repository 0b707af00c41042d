// A run as GitHub shows it: annotations, and Markdown for a step's summary.
#include <algorithm>

#include "base/text.hpp"
#include "report/changes.hpp"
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

template <typename Item>
std::vector<Item> first_of(const std::vector<Item>& items, std::size_t most) {
  return {items.begin(), items.begin() + static_cast<std::ptrdiff_t>(std::min(most, items.size()))};
}

// Names the commit or run of the baselines, if they all have the same.
std::string describe_baselines(const CellList& cells) {
  const ledger::Baseline& first = *cells.front()->baseline;
  if (std::ranges::any_of(cells,
                          [&](const ledger::Record* cell) { return cell->baseline->run != first.run; }))
    return "main";
  return markdown_text(first.commit.empty() ? "main's run " + first.run
                                            : "main at " + abbreviate(first.commit));
}

class MarkdownSummary {
public:
  explicit MarkdownSummary(const Summary& summary) : summary_(summary) {
    for (const ledger::Record& cell : summary.cells) {
      if (!has_changed(cell)) (cell.baseline && cell.exported() ? unchanged_ : uncompared_).push_back(&cell);
    }
  }

  [[nodiscard]] std::size_t unchanged_count() const { return unchanged_.size(); }

  // The table of unchanged cells has at most `most_unchanged` rows, and each other list at most `most`.
  [[nodiscard]] std::string render(std::size_t most, std::size_t most_unchanged) const {
    return fmt::format("## Exports of run {}\n\n{}\n\n", markdown_text(summary_.run), summary_.headline()) +
           changes(most) + findings(most) + failures(most) + caveats(most) +
           summary_.table_of(most_urgent(uncompared_, most)).markdown() +
           left_out_note(uncompared_.size(), most, "cell") + unchanged(most_unchanged);
  }

private:
  [[nodiscard]] std::string changes(std::size_t most) const {
    if (changed_.empty()) return "";
    return fmt::format("### {} changed against {}\n\n{}{}\n", count_of(changed_.size(), "cell"),
                       describe_baselines(changed_),
                       summary_.comparison_of(first_of(changed_, most)).markdown(),
                       left_out_note(changed_.size(), most, "changed cell"));
  }

  [[nodiscard]] std::string findings(std::size_t most) const {
    std::string text;
    const std::vector<std::string> messages = summary_.finding_messages();
    for (const std::string& message : first_of(messages, most))
      text += fmt::format("- {}\n", markdown_text(message));
    text += left_out_note(messages.size(), most, "finding") + (messages.empty() ? "" : "\n");
    const std::vector<std::string> overrides = summary_.accepting_overrides();
    if (overrides.empty()) return text;
    return fmt::format("{}{}\n\n{}\n{}", text, how_to_accept,
                       markdown_block(join(first_of(overrides, most), "\n")),
                       left_out_note(overrides.size(), most, "line"));
  }

  [[nodiscard]] std::string failures(std::size_t most) const {
    std::string text;
    const std::vector<FailureGroup> groups = summary_.failure_groups();
    for (const FailureGroup& group : first_of(groups, most))
      text += fmt::format("### {}\n\n{}\n", markdown_text(group.title()), markdown_block(group.details()));
    return text + left_out_note(groups.size(), most, "failure");
  }

  [[nodiscard]] std::string caveats(std::size_t most) const {
    std::string text;
    const std::vector<std::string> messages = summary_.caveats();
    for (const std::string& message : first_of(messages, most)) text += markdown_text(message) + "\n\n";
    return text + left_out_note(messages.size(), most, "note");
  }

  [[nodiscard]] std::string unchanged(std::size_t most) const {
    if (unchanged_.empty()) return "";
    return fmt::format("\n<details><summary>{} unchanged against main</summary>\n\n{}{}\n</details>\n",
                       count_of(unchanged_.size(), "cell"),
                       summary_.comparison_of(first_of(unchanged_, most)).markdown(),
                       left_out_note(unchanged_.size(), most, "cell"));
  }

  const Summary& summary_;
  const CellList changed_ = summary_.changed_cells();
  CellList unchanged_;
  CellList uncompared_;  // those that did not export, or have no baseline
};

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
  const MarkdownSummary markdown(summary);
  std::string text = markdown.render(SIZE_MAX, SIZE_MAX);
  // Size is about proportional to entries, so each of these takes a few rounds.
  const auto fewer = [&](std::size_t most) { return most * most_bytes / text.size() * 19 / 20; };
  for (std::size_t most = markdown.unchanged_count(); text.size() > most_bytes && most > 0;)
    text = markdown.render(SIZE_MAX, most = fewer(most));
  for (std::size_t most = summary.cells.size(); text.size() > most_bytes && most > 0;)
    text = markdown.render(most = fewer(most), 0);
  return text.size() <= most_bytes ? text : "";
}

}  // namespace tonnage::report
