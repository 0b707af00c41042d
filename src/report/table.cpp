#include "report/table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/escaping.hpp"

namespace tonnage::report {

void Table::add_row(const std::vector<std::string>& cells) {
  std::vector<std::string>& row = rows_.emplace_back(columns_.size());
  std::ranges::transform(cells, row.begin(), escape_line);
}

std::vector<std::size_t> Table::used_columns() const {
  std::vector<std::size_t> used;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (std::ranges::any_of(rows_, [i](const auto& row) { return !row[i].empty(); })) used.push_back(i);
  }
  return used;
}

std::string Table::text() const {
  std::vector<std::string> lines(rows_.size() + 1);
  for (const std::size_t i : used_columns()) {
    const auto cell = [&](std::size_t line) { return line == 0 ? columns_[i].title : rows_[line - 1][i]; };
    const auto is_character_start = [](char byte) { return (byte & 0xc0) != 0x80; };
    std::ptrdiff_t width = 0;
    for (std::size_t line = 0; line < lines.size(); ++line)
      width = std::max(width, std::ranges::count_if(cell(line), is_character_start));
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line] += columns_[i].align == Align::left ? fmt::format("{:<{}}  ", cell(line), width)
                                                      : fmt::format("{:>{}}  ", cell(line), width);
    }
  }
  std::string joined;
  for (const std::string& line : lines) joined += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return rows_.empty() ? "" : joined;
}

std::string Table::markdown() const {
  std::vector<std::string> lines(rows_.size() + 2, "|");
  for (const std::size_t i : used_columns()) {
    lines[0] += fmt::format(" {} |", columns_[i].title);
    lines[1] += columns_[i].align == Align::left ? " --- |" : " ---: |";
    for (std::size_t row = 0; row < rows_.size(); ++row)
      lines[row + 2] += fmt::format(" {} |", markdown_text(rows_[row][i]));
  }
  return rows_.empty() ? "" : join(lines, "\n") + "\n";
}

}  // namespace tonnage::report
