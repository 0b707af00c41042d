// A difference, for people.
#include "base/text.hpp"
#include "inspect/difference.hpp"
#include "inspect/inspection.hpp"

namespace tonnage::inspect {
namespace {

std::string name_of(Change change) {
  return Json(change);
}

std::string old_and_new(const std::string& old_value, const std::string& value) {
  return printable(old_value.empty() || old_value == value ? value : old_value + " -> " + value);
}

std::string describe_sizes(const PartChange& part) {
  if (part.change == Change::removed) return format_size(part.old_bytes);
  std::string text = format_size(part.bytes);
  if (part.change != Change::added && part.bytes != part.old_bytes) {
    const auto [least, most] = std::minmax(part.old_bytes, part.bytes);
    text += fmt::format(" ({}{})", part.bytes > part.old_bytes ? '+' : '-', format_size(most - least));
  }
  const bool has_other_bytes = part.change == Change::added || part.change == Change::changed;
  return has_other_bytes || part.new_bytes > 0 ? fmt::format("{}, {} new", text, format_size(part.new_bytes))
                                               : text;
}

std::string describe_range(const RangeChange& range) {
  const std::string size = format_size(range.bytes);
  if (range.change == Change::moved)
    return fmt::format("{} from byte {} to {}", size, *range.old_offset, *range.offset);
  return fmt::format("{} at byte {}", size, range.offset ? *range.offset : *range.old_offset);
}

class DifferenceText {
public:
  explicit DifferenceText(std::size_t max_lines) : max_lines_(max_lines) {}

  void add_files(const std::vector<FileChange>& files) {
    add_list(files, 0, "file", [&](const FileChange& file) {
      const bool type_tells = !file.old_type.empty() || !file.type.starts_with("mode");
      add_part(file, 0, type_tells);
      if (!file.problem.empty())
        add_line(1, "note", printable(fmt::format("as {}, {}", file.format, file.problem)));
      add_list(file.tensors, 1, "tensor", [&](const PartChange& tensor) { add_part(tensor, 1, true); });
      if (file.unchanged_tensors > 0) {
        add_line(1, "same",
                 count_of(file.unchanged_tensors, "tensor") +
                     (file.tensors.empty() ? "; only what lies around them differs" : ""));
      }
    });
  }

  [[nodiscard]] const std::string& text() const { return text_; }

private:
  void add_part(const PartChange& part, std::size_t depth, bool with_type) {
    add_line(
        depth, name_of(part.change),
        fmt::format("{}{}: {}{}", brief_name(old_and_new(part.old_name, part.name)),
                    part.old_file.empty() ? "" : printable(fmt::format(" (was in {})", part.old_file)),
                    with_type ? old_and_new(part.old_type, part.type) + ", " : "", describe_sizes(part)));
    const auto is_whole = [&](const RangeChange& range) {
      return range.change != Change::moved && range.bytes == (range.offset ? part.bytes : part.old_bytes);
    };
    if (std::ranges::all_of(part.ranges, is_whole)) return;
    add_list(part.ranges, depth + 1, "range", [&](const RangeChange& range) {
      add_line(depth + 1, name_of(range.change), describe_range(range));
    });
  }

  // A list that is too long shows its costliest items, and then its largest.
  template <typename Part, typename Add>
  void add_list(const std::vector<Part>& parts, std::size_t depth, std::string_view noun, const Add& add) {
    std::vector<const Part*> shown;
    shown.reserve(parts.size());
    for (const Part& part : parts) shown.push_back(&part);
    std::ranges::stable_sort(shown, std::greater(), [](const Part* part) { return weight_of(*part); });
    shown.resize(std::min(shown.size(), max_lines_));
    std::ranges::sort(shown);
    for (const Part* part : shown) add(*part);
    if (shown.size() == parts.size()) return;
    add_line(depth, "...",
             fmt::format("and {}; `tonnage diff --all` lists every one",
                         count_of(parts.size() - shown.size(), fmt::format("more {}", noun))));
  }

  static std::uint64_t weight_of(const RangeChange& range) { return range.bytes; }
  static auto weight_of(const PartChange& part) -> std::pair<std::uint64_t, std::uint64_t> {
    return {part.new_bytes, std::max(part.bytes, part.old_bytes)};
  }

  void add_line(std::size_t depth, const std::string& word, const std::string& rest) {
    text_ += fmt::format("{:{}}{:8} {}\n", "", 2 * depth, word, rest);
  }

  std::size_t max_lines_;
  std::string text_;
};

}  // namespace

std::string as_text(const Difference& difference, std::size_t max_lines) {
  if (difference.files.empty())
    return fmt::format("{} and {} are the same\n", difference.from, difference.to);
  DifferenceText lines(max_lines);
  lines.add_files(difference.files);
  const PartChange total{
      .old_bytes = difference.old_bytes, .bytes = difference.bytes, .new_bytes = difference.new_bytes};
  return fmt::format("from {} to {}: {}\n\n{}{}", difference.from, difference.to, describe_sizes(total),
                     lines.text(),
                     difference.unchanged_files == 0
                         ? ""
                         : fmt::format("{:8} {}\n", "same", count_of(difference.unchanged_files, "file")));
}

std::string summarize(const Difference& difference) {
  constexpr std::size_t most = 3;
  std::vector<std::string> files;
  for (const FileChange& file : difference.files) {
    std::vector<std::string> tensors;
    tensors.reserve(file.tensors.size());
    for (const PartChange& tensor : file.tensors) tensors.push_back(brief_name(tensor.name));
    files.push_back(tensors.empty() ? file.name
                                    : fmt::format("{} ({})", file.name, join_some(tensors, most)));
  }
  return printable(fmt::format("{}; {} of {} is new", join_some(files, most),
                               format_size(difference.new_bytes), format_size(difference.bytes)));
}

}  // namespace tonnage::inspect
