#include "report/inspection.hpp"

#include <map>

#include "base/text.hpp"
#include "report/table.hpp"

namespace tonnage::report {
namespace {

struct SizedRow {
  std::vector<std::string> cells;
  inspect::Sizes sizes;
};

std::string size_or_blank(std::uint64_t bytes) {
  return bytes == 0 ? "" : format_size(bytes);
}

std::string count_or_blank(std::uint64_t count) {
  return count == 0 ? "" : std::to_string(count);
}

std::string sized_table(std::vector<Column> columns, std::vector<SizedRow> rows, std::size_t most_rows) {
  const std::size_t count = rows.size();
  if (count > most_rows) {
    std::ranges::stable_sort(rows, std::greater(), [](const SizedRow& row) { return row.sizes.bytes; });
    rows.resize(most_rows);
  }
  for (const char* title : {"size", "stored", "shared"}) columns.push_back({title, Align::right});
  Table table(std::move(columns));
  for (auto& [cells, sizes] : rows) {
    cells.insert(cells.end(), {format_size(sizes.bytes), format_size(sizes.stored_bytes),
                               size_or_blank(sizes.shared_bytes)});
    table.add_row(cells);
  }
  return "\n" + table.text() +
         (count > most_rows ? fmt::format("... and {} no larger; --all lists every one\n", count - most_rows)
                            : "");
}

std::string files_table(const inspect::Inspection& inspection, std::size_t most_rows) {
  std::vector<SizedRow> rows;
  std::string notes;
  for (const inspect::InspectedFile& file : inspection.files) {
    rows.push_back({{file.path, file.format, count_or_blank(file.tensors.size()), count_or_blank(file.chunks),
                     size_or_blank(file.zero_bytes)},
                    file});
    if (!file.problem.empty())
      notes += printable(fmt::format("note: {}, as {}: {}", file.path, file.format, file.problem)) + "\n";
  }
  return sized_table({{"file"},
                      {"format"},
                      {"tensors", Align::right},
                      {"chunks", Align::right},
                      {"zeros", Align::right}},
                     std::move(rows), most_rows) +
         notes;
}

std::string tensor_tables(const inspect::Inspection& inspection, std::size_t most_rows) {
  const bool names_files =
      std::ranges::count_if(inspection.files, [](const auto& file) { return !file.tensors.empty(); }) > 1;
  std::map<std::string, std::pair<std::size_t, inspect::Sizes>> by_dtype;
  std::vector<SizedRow> tensors;
  for (const inspect::InspectedFile& file : inspection.files) {
    std::uint64_t counted_to = 0;  // tied tensors share their bytes
    for (const inspect::InspectedTensor& tensor : file.tensors) {
      tensors.push_back(
          {{names_files ? file.path : "", inspect::brief_name(tensor.name, tensor.place), tensor.type},
           tensor});
      auto& [count, sizes] = by_dtype[tensor.dtype.empty() ? std::string(formats::untyped) : tensor.dtype];
      ++count;
      if (tensor.offset >= counted_to) sizes += tensor;
      counted_to = std::max(counted_to, tensor.offset + tensor.bytes);
    }
  }
  if (tensors.empty()) return "";
  std::vector<SizedRow> dtypes;
  dtypes.reserve(by_dtype.size());
  for (const auto& [dtype, total] : by_dtype)
    dtypes.push_back({{dtype, std::to_string(total.first)}, total.second});
  return sized_table({{"dtype"}, {"tensors", Align::right}}, std::move(dtypes), most_rows) +
         sized_table({{"file"}, {"tensor"}, {"type"}}, std::move(tensors), most_rows);
}

std::string operator_tables(const inspect::Inspection& inspection, std::size_t most_rows) {
  Table delegates({{"delegate"}, {"calls", Align::right}});
  for (const auto& [name, calls] :
       std::span(inspection.delegates).first(std::min(inspection.delegates.size(), most_rows)))
    delegates.add_row({formats::plain_delegate_name(name), std::to_string(calls)});
  // The operators outside any delegate come first, because they are the ones that people look for.
  std::vector<inspect::InspectedOperator> ranked = inspection.operators;
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto& one) { return std::pair(one.delegate.empty(), one.count); });
  Table operators({{"operator"}, {"delegate"}, {"count", Align::right}});
  const std::string outside = inspection.delegates.empty() ? "" : "none";
  for (const auto& [name, delegate, count] : std::span(ranked).first(std::min(ranked.size(), most_rows)))
    operators.add_row(
        {name, delegate.empty() ? outside : formats::plain_delegate_name(delegate), std::to_string(count)});
  return (inspection.delegates.empty() ? "" : "\n" + delegates.text()) +
         (ranked.empty() ? "" : "\n" + operators.text()) +
         (ranked.size() > most_rows
              ? fmt::format("... and {} more; --all lists every one\n", ranked.size() - most_rows)
              : "");
}

std::string sharers_table(const std::vector<inspect::Sharer>& sharers, std::size_t most_rows) {
  if (sharers.empty()) return "";
  Table table({{"shares with"}, {"run"}, {"scope"}, {"shared", Align::right}});
  for (const inspect::Sharer& sharer : std::span(sharers).first(std::min(sharers.size(), most_rows)))
    table.add_row({sharer.name, sharer.run, sharer.scope, format_size(sharer.shared_bytes)});
  return "\n" + table.text() +
         (sharers.size() > most_rows ? fmt::format("... and {} more\n", sharers.size() - most_rows) : "");
}

}  // namespace

std::string inspection_text(const inspect::Inspection& inspection, std::size_t most_rows) {
  return fmt::format("{}: {}, {}; {} {} in a store\n", inspection.subject,
                     count_of(inspection.files.size(), "file"), format_size(inspection.bytes),
                     inspection.is_stored ? "takes" : "would take", format_size(inspection.stored_bytes)) +
         files_table(inspection, most_rows) + tensor_tables(inspection, most_rows) +
         operator_tables(inspection, most_rows) + sharers_table(inspection.shared_with, most_rows);
}

}  // namespace tonnage::report
