#include "runner/markers.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "diagnose/log_lines.hpp"
#include "runner/metrics_file.hpp"

namespace tonnage::runner {
namespace {

// This limit keeps history small, since that holds the sections of every run.
constexpr std::size_t max_sections = 32;
constexpr std::size_t longest_kept_text = 80;

bool is_word_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_';
}

// All that looks like a value in ": 1,234.5", "=nan" or "': tensor([0.5])", which follow a metric's name.
std::optional<std::string> printed_value(std::string_view after_name) {
  static const std::string number =
      R"([-+]?(?i:(?:nan|inf|infinity)\b|0x[0-9a-f]+|\.?\d+(?:[.,_]\d+)*(?:\.?e[-+]?\d+)?))";
  static const RE2 list(R"(^["']?\s*[:=]\s*(?:[\w.]+\()?\[+\s*()" + number + R"([^\[\]]{0,40}))",
                        RE2::Latin1);
  static const RE2 value(R"(^["']?(?:\s*[:=]\s*[\w.]+\(|[\s:=]+["']?)()" + number + R"(|None\b|null\b))",
                         RE2::Latin1);
  std::string printed;
  if (!RE2::PartialMatch(after_name, value, &printed) && !RE2::PartialMatch(after_name, list, &printed))
    return std::nullopt;
  return std::string(trim(printed));
}

}  // namespace

void Markers::read_line(std::string_view line) {
  constexpr std::string_view group = "::group::";
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (line.starts_with(group)) {
    close_section();
    open_section_ = trim(line.substr(group.size()));
    in_section_ = {};
    recent_peak_memory_ = 0;
  } else if (line.starts_with("::endgroup::")) {
    close_section();
  }
  if (!metric_names_.empty()) read_metrics(diagnose::without_colours(line), SIZE_MAX);
}

std::string Markers::read_start_of_line(std::string_view start) {
  constexpr std::size_t room_for_a_value = 2 * kib;
  std::string plain = diagnose::without_colours(start);
  const std::size_t cut = plain.size() - std::min(plain.size(), room_for_a_value);
  if (cut == 0) return plain;
  read_metrics(plain, cut);
  // The first character says only whether a name that follows it starts a word.
  return (is_word_character(plain[cut - 1]) ? "_" : ",") + plain.substr(cut);
}

void Markers::finish(ledger::Figures& figures) {
  close_section();
  // Names are masked at the end, because a secret may be declared after it was printed. They are masked
  // before they are shortened, which could leave half of one.
  for (ledger::Section& section : found_.sections)
    section.name = printable(mask_secrets(section.name).substr(0, longest_kept_text));
  figures.sections = std::move(found_.sections);
  figures.add_metrics_of(found_);
}

void Markers::read_metrics(std::string_view text, std::size_t names_before) {
  for (const std::string& name : metric_names_) {
    for (std::size_t at = text.find(name); at < names_before; at = text.find(name, at + 1)) {
      if (at > 0 && is_word_character(text[at - 1])) continue;
      if (const auto printed = printed_value(text.substr(at + name.size()))) add_value(name, *printed);
    }
  }
}

void Markers::add_value(const std::string& name, const std::string& printed) {
  if (const auto value = parse_metric(printed)) {
    found_.add_metric(name, *value);
  } else if (found_.metrics.contains(name) || (printed != "None" && printed != "null")) {
    // Before any number, None is more likely a setting that the export echoes than a result.
    found_.bad_metrics.emplace(name, printed.substr(0, longest_kept_text));
  }
}

void Markers::close_section() {
  const auto name = std::exchange(open_section_, std::nullopt);
  if (!name) return;
  std::vector<ledger::Section>& sections = found_.sections;
  if (const auto same = std::ranges::find(sections, *name, &ledger::Section::name); same != sections.end()) {
    same->seconds += in_section_.elapsed();
    same->peak_rss_bytes = std::max<std::uint64_t>(same->peak_rss_bytes, recent_peak_memory_);
  } else if (sections.size() < max_sections) {
    sections.push_back({*name, in_section_.elapsed(), recent_peak_memory_});
  }
}

}  // namespace tonnage::runner
