// The file $METRICS, in which a command reports numbers.
#pragma once

#include "ledger/record.hpp"

namespace tonnage::runner {

// History holds every metric of every run, so these limits keep it small.
inline constexpr std::size_t max_metrics = 100;
inline constexpr std::size_t max_metric_name_size = 128;
inline constexpr std::uint64_t max_metrics_file_size = 1 * mib;

// Empty unless `text` is one finite number. A comma may only part thousands: "0,5" could be a half or a list.
std::optional<double> parse_metric(std::string text);

// Reads `name=value` lines, or one JSON object of numbers. Anything else throws an Error that gives the line.
ledger::Figures parse_metrics_file(const std::string& contents);

}  // namespace tonnage::runner
