// Reads what an export says about itself: ::group:: lines, and numbers that have a budget.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "ledger/record.hpp"

namespace tonnage::runner {

// It must see the output before masking, which could change a number.
class Markers {
public:
  explicit Markers(std::vector<std::string> metric_names) : metric_names_(std::move(metric_names)) {}

  // A carriage return ends a line too.
  void read_line(std::string_view line);

  // Reads the start of a line that is too long to hold. Returns its end, which must be read again with what
  // follows.
  [[nodiscard]] std::string read_start_of_line(std::string_view start);

  // The command's memory is to be sampled into this.
  [[nodiscard]] std::atomic<std::uint64_t>& recent_peak_memory() { return recent_peak_memory_; }

  // Sets the figures' sections and metrics.
  void finish(ledger::Figures& figures);

private:
  void read_metrics(std::string_view text, std::size_t names_before);
  void add_value(const std::string& name, const std::string& printed);
  void close_section();

  std::vector<std::string> metric_names_;
  ledger::Figures found_;
  std::optional<std::string> open_section_;
  Stopwatch in_section_;
  std::atomic<std::uint64_t> recent_peak_memory_ = 0;
};

}  // namespace tonnage::runner
