#include "report/annotations.hpp"

#include "base/text.hpp"

namespace tonnage::report {
namespace {

using Annotations = std::vector<ci::Annotation>;

void add_unfinished(const Summary& summary, ledger::Status status, std::string_view fate,
                    Annotations& errors) {
  CellList cells = summary.all_cells();
  std::erase_if(cells, [&](const ledger::Record* cell) { return cell->status != status; });
  if (cells.empty()) return;
  errors.push_back({ci::Severity::error, fmt::format("{} {}", count_of(cells.size(), "cell"), fate),
                    join_some(names_of(cells), 20)});
}

void fold_the_excess(Annotations& annotations, std::string_view noun) {
  if (annotations.size() <= ci::most_annotations) return;
  std::vector<std::string> titles;
  for (std::size_t i = ci::most_annotations - 1; i < annotations.size(); ++i)
    titles.push_back(annotations[i].title);
  annotations.resize(ci::most_annotations);
  annotations.back().title = fmt::format("{} more {}", titles.size(), noun);
  annotations.back().message = join(titles, "\n");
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
  fold_the_excess(errors, "errors");
  fold_the_excess(warnings, "warnings");
  errors.insert(errors.end(), warnings.begin(), warnings.end());
  return errors;
}

}  // namespace tonnage::report
