// Durations, sizes and times, as people type and read them.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tonnage {

using Seconds = std::chrono::duration<double>;
using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

// Reads "90s", "1h30m", "20 minutes" or "0.5s". A bare number is refused with ErrorKind::usage.
Seconds parse_duration(std::string_view text);

// "2GB" is decimal and "48GiB" is binary. A bare number or "2G" is refused with ErrorKind::usage.
std::uint64_t parse_size(std::string_view text);

std::string format_duration(Seconds duration);
std::string format_size(std::uint64_t bytes);

// Formats a share that is not negative: 1.4 as "140%", and 0.0213 as "2.1%".
std::string format_percent(double share);

Timestamp now();

// Formats a time as RFC 3339 in UTC, to the microsecond.
std::string format_timestamp(Timestamp time);

// Formats a time as RFC 3339 in UTC, to the second.
std::string format_timestamp_briefly(Timestamp time);

// Reads RFC 3339, such as "2027-01-02T03:04:05.678+01:00". A time without a zone is in UTC.
std::optional<Timestamp> parse_timestamp(std::string_view text);

// Receives the progress of a transfer, in bytes of its files. It is called often, and from any thread.
using ProgressHandler = std::function<void(std::uint64_t done, std::uint64_t total)>;

class Stopwatch {
public:
  [[nodiscard]] Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tonnage
