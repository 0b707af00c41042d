// Rows of text, aligned for a terminal or written as Markdown. Cells are only ever shown as text.
#pragma once

#include <string>
#include <vector>

namespace tonnage::report {

enum class Align { left, right };

struct Column {
  std::string title;
  Align align = Align::left;
};

class Table {
public:
  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  void add_row(const std::vector<std::string>& cells);

  // Both leave out a column that is empty in every row.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string markdown() const;

private:
  [[nodiscard]] std::vector<std::size_t> used_columns() const;

  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tonnage::report
