#include "base/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include <absl/time/time.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tonnage {
namespace {

struct Unit {
  std::string_view spellings;
  double scale;
};

constexpr auto time_units = std::to_array<Unit>({
    {"ms,millisecond,milliseconds", 1e-3},
    {"s,sec,secs,second,seconds", 1},
    {"m,min,mins,minute,minutes", 60},
    {"h,hr,hrs,hour,hours", 3600},
    {"d,day,days", 86400},
});

constexpr auto size_units = std::to_array<Unit>({
    {"b,byte,bytes", 1},
    {"kb", 1e3},
    {"mb", 1e6},
    {"gb", 1e9},
    {"tb", 1e12},
    {"kib,ki", 0x1p10},
    {"mib,mi", 0x1p20},
    {"gib,gi", 0x1p30},
    {"tib,ti", 0x1p40},
});

// Sums a sequence of "NUMBER UNIT" terms. Empty when the text is anything else, or exceeds `limit`.
std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units, double limit) {
  const std::string lowered = to_lower(text);
  std::string_view rest = trim(lowered);
  double total = 0;
  do {
    double number = 0;
    const auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), number, std::chars_format::fixed);
    if (error != std::errc{} || std::signbit(number)) return std::nullopt;
    rest = trim(rest.substr(end - rest.data()));
    const std::string_view word = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    const auto unit =
        std::ranges::find_if(units, [&](const Unit& u) { return contains(split_list(u.spellings), word); });
    if (unit == units.end()) return std::nullopt;
    total += number * unit->scale;
    rest = trim(rest.substr(word.size()));
  } while (!rest.empty());
  return total <= limit ? std::optional(total) : std::nullopt;
}

std::string_view quantity_problem(std::string_view text) {
  const bool bare = !text.empty() && text.find_first_not_of("0123456789. ") == std::string_view::npos;
  return bare ? "is ambiguous without a unit, so it is not" : "is not";
}

std::string format_in_utc(const char* format, Timestamp time) {
  return absl::FormatTime(format, absl::FromUnixMicros(time.time_since_epoch().count()), absl::UTCTimeZone());
}

}  // namespace

Seconds parse_duration(std::string_view text) {
  constexpr double century = 100 * 365 * 86400.0;
  if (const auto seconds = parse_quantity(text, time_units, century)) return Seconds(*seconds);
  throw Error(ErrorKind::usage, "{} {} a duration", quote(text), quantity_problem(text))
      .with_hint("write it like 90s, 20m, 1h30m or 20 minutes");
}

std::uint64_t parse_size(std::string_view text) {
  if (const auto bytes = parse_quantity(text, size_units, 0x1p62)) return std::llround(*bytes);
  throw Error(ErrorKind::usage, "{} {} a size", quote(text), quantity_problem(text))
      .with_hint("write it like 500MB, 2GB or 48GiB");
}

std::string format_duration(Seconds duration) {
  const double seconds = duration.count();
  if (seconds < 59.95) return fmt::format("{:.{}f}s", seconds, seconds < 9.995 ? 2 : 1);
  const long long whole = std::llround(seconds);
  const long long hours = whole / 3600;
  const long long minutes = whole / 60 % 60;
  std::string text;
  if (hours > 0) text += fmt::format("{}h", hours);
  if (minutes > 0) text += fmt::format("{}m", minutes);
  if (whole % 60 > 0) text += fmt::format("{}s", whole % 60);
  return text;
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::string_view prefixes = "kMGTPE";
  double value = static_cast<double>(bytes) / 1000;
  std::size_t prefix = 0;
  for (; value >= 999.95; value /= 1000) ++prefix;
  return fmt::format("{:.{}f} {}B", value, value < 9.995 ? 2 : 1, prefixes[prefix]);
}

std::string format_percent(double share) {
  if (share > 0 && share < 0.0001) return "<0.01%";
  return share < 0.0995 ? fmt::format("{:.2g}%", 100 * share) : fmt::format("{:.0f}%", 100 * share);
}

Timestamp now() {
  return std::chrono::time_point_cast<Timestamp::duration>(std::chrono::system_clock::now());
}

std::string format_timestamp(Timestamp time) {
  return format_in_utc("%E4Y-%m-%dT%H:%M:%E6SZ", time);
}

std::string format_timestamp_briefly(Timestamp time) {
  return format_in_utc("%E4Y-%m-%dT%H:%M:%SZ", time);
}

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  const std::string copy(text);
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, copy, &time, nullptr) &&
      !absl::ParseTime("%Y-%m-%dT%H:%M:%E*S", copy, &time, nullptr))
    return std::nullopt;
  // Arithmetic on a time far outside these years would overflow.
  const absl::civil_year_t year = absl::ToCivilYear(time, absl::UTCTimeZone()).year();
  if (year < 0 || year > 9999) return std::nullopt;
  return Timestamp(std::chrono::microseconds(absl::ToUnixMicros(time)));
}

}  // namespace tonnage
