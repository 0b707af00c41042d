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

using NumberFormat = std::string (*)(std::uint64_t);

std::string format_count(std::uint64_t count) {
  return std::to_string(count);
}

// Returns " (+2)", or nothing if the numbers are equal.
std::string describe_step(std::uint64_t old_number, std::uint64_t number, NumberFormat format) {
  const auto [least, most] = std::minmax(old_number, number);
  return least == most ? "" : fmt::format(" ({}{})", number > old_number ? '+' : '-', format(most - least));
}

std::string describe_total(std::uint64_t old_number, std::uint64_t number, NumberFormat format) {
  return (old_number == number ? "" : format(old_number) + " -> ") + format(number) +
         describe_step(old_number, number, format);
}

std::string describe_values(const ValueChange& values) {
  std::vector<std::string> parts;
  const auto add_count = [&](std::optional<std::uint64_t> count, std::optional<std::uint64_t> old_count,
                             const char* noun) {
    if (count.value_or(0) + old_count.value_or(0) > 0)
      parts.push_back(
          fmt::format("{} {}{}", *count, noun, old_count ? fmt::format(" (was {})", *old_count) : ""));
  };
  add_count(values.nan, values.old_nan, "NaN");
  add_count(values.inf, values.old_inf, "inf");
  // The counts cannot show a NaN or an infinity that moved, or that changed its sign.
  const auto step = [](auto count, auto old_count) {
    return std::max(count, old_count).value_or(0) - std::min(count, old_count).value_or(0);
  };
  if (values.nonfinite_mismatches > step(values.nan, values.old_nan) + step(values.inf, values.old_inf))
    parts.push_back("NaN or inf differs at " + count_of(*values.nonfinite_mismatches, "position"));
  if (values.rms_error) {
    parts.push_back(fmt::format("max error {:.3g}, RMS error {:.3g} ({:.3g}%)", *values.max_abs_error,
                                *values.rms_error, 100 * *values.relative_error));
  }
  if (values.cosine) parts.push_back(fmt::format("cosine {:.6f}", *values.cosine));
  if (values.unscaled) parts.emplace_back("as stored, without scales");
  if (!values.problem.empty()) parts.push_back("not compared: " + printable(values.problem));
  return join(parts, ", ");
}

std::string tensor_label(const TensorChange& tensor) {
  // A place lasts, so the names that it stands for would add nothing.
  if (brief_name(tensor.name, tensor.place) == tensor.place) return printable(tensor.place);
  return brief_name(old_and_new(tensor.old_name, tensor.name));
}

std::string describe_sizes(const PartChange& part) {
  if (part.change == Change::removed) return format_size(part.old_bytes);
  std::string text = format_size(part.bytes);
  if (part.change != Change::added) text += describe_step(part.old_bytes, part.bytes, format_size);
  const bool has_other_bytes = part.change == Change::added || part.change == Change::changed;
  if (!part.new_bytes || (!has_other_bytes && *part.new_bytes == 0)) return text;
  return fmt::format("{}, {} new", text, format_size(*part.new_bytes));
}

std::string describe_range(const RangeChange& range) {
  const std::string size = format_size(range.bytes);
  if (range.change == Change::moved)
    return fmt::format("{} from byte {} to {}", size, *range.old_offset, *range.offset);
  return fmt::format("{} at byte {}", size, range.offset ? *range.offset : *range.old_offset);
}

// What decides whether an item is shown in a list that is too long.
struct Rank {
  Change change;
  std::pair<std::uint64_t, std::uint64_t> weight;
};

Rank rank_of_total(std::uint64_t old_number, std::uint64_t number) {
  const auto [least, most] = std::minmax(old_number, number);
  return {number > old_number ? Change::added : Change::removed, {most - least, most}};
}

Rank rank_of(const DtypeTotal& total) {
  return rank_of_total(total.old_bytes, total.bytes);
}
Rank rank_of(const OperatorTotal& total) {
  return rank_of_total(total.old_count, total.count);
}
Rank rank_of(const DelegateTotal& total) {
  return rank_of_total(total.old_calls, total.calls);
}
Rank rank_of(const RangeChange& range) {
  return {range.change, {range.bytes, 0}};
}
Rank rank_of(const PartChange& part) {
  return {part.change, {part.new_bytes.value_or(0), std::max(part.bytes, part.old_bytes)}};
}

template <typename Total>
std::vector<Total> changed_among(std::vector<Total> totals) {
  std::erase_if(totals, [](const Total& total) { return rank_of(total).weight.first == 0; });
  return totals;
}

// Picks the costliest items, and then the largest. Additions, removals and changes take turns, because a
// removal costs nothing and would otherwise never be shown. Mere moves get the room that is left.
template <typename Part>
std::vector<const Part*> pick(const std::vector<Part>& parts, std::size_t most) {
  std::vector<std::pair<std::size_t, const Part*>> turns;
  turns.reserve(parts.size());
  for (const Part& part : parts) turns.emplace_back(0, &part);
  std::ranges::stable_sort(turns, std::greater(),
                           [](const auto& one) { return rank_of(*one.second).weight; });
  std::map<Change, std::size_t> next_turn = {{Change::added, 0}, {Change::removed, 0}, {Change::changed, 0}};
  for (auto& [turn, part] : turns) {
    const auto next = next_turn.find(rank_of(*part).change);
    turn = next == next_turn.end() ? SIZE_MAX : next->second++;
  }
  std::ranges::stable_sort(turns, {}, [](const auto& one) { return one.first; });
  std::vector<const Part*> picked;
  for (const auto& [turn, part] : std::span(turns).first(std::min(turns.size(), most)))
    picked.push_back(part);
  std::ranges::sort(picked);
  return picked;
}

class DifferenceText {
public:
  explicit DifferenceText(std::size_t max_lines) : max_lines_(max_lines) {}

  void add_totals(const Totals& totals) {
    if (!totals.why.empty()) add_line(0, "why", totals.why);
    add_list(totals.dtypes, 0, "dtype", [&](const DtypeTotal& total) {
      add_line(0, "dtype",
               printable(total.dtype) + ": " + describe_total(total.old_bytes, total.bytes, format_size));
    });
    add_list(changed_among(totals.delegates), 0, "delegate", [&](const DelegateTotal& total) {
      add_line(0, "delegate",
               fmt::format("calls of {}: {}", printable(formats::plain_delegate_name(total.name)),
                           describe_total(total.old_calls, total.calls, format_count)));
    });
    add_list(changed_among(totals.operators), 0, "operator", [&](const OperatorTotal& total) {
      const std::string outside = totals.delegates.empty() ? "" : " outside any delegate";
      const std::string where =
          total.delegate.empty() ? outside : " in " + formats::plain_delegate_name(total.delegate);
      add_line(
          0, "operator",
          printable(total.name + where) + ": " + describe_total(total.old_count, total.count, format_count));
    });
    end_section();
  }

  void add_values(const std::vector<FileChange>& files) {
    std::vector<std::pair<const TensorChange*, const FileChange*>> measured;
    for (const FileChange& file : files) {
      for (const TensorChange& tensor : file.tensors) {
        // An added tensor is listed below anyway, so it belongs here only if it is broken.
        if (tensor.values &&
            (tensor.change == Change::changed || tensor.values->nan > 0U || tensor.values->inf > 0U))
          measured.emplace_back(&tensor, &file);
      }
    }
    std::ranges::stable_sort(measured,
                             [](const auto& a, const auto& b) { return is_worse(*a.first, *b.first); });
    const bool names_files =
        std::ranges::any_of(measured, [&](const auto& one) { return one.second != measured.front().second; });
    for (const auto& [tensor, file] : std::span(measured).first(std::min(measured.size(), max_lines_))) {
      add_line(
          0, "values",
          fmt::format("{}{}: {}", tensor_label(*tensor), names_files ? " in " + printable(file->name) : "",
                      describe_values(*tensor->values)));
    }
    if (measured.size() > max_lines_) {
      const auto unmeasured =
          std::ranges::count_if(std::span(measured).subspan(max_lines_),
                                [](const auto& one) { return !one.first->values->rms_error; });
      add_rest(0, count_of(measured.size() - max_lines_, "more tensor") +
                      (unmeasured > 0 ? fmt::format(", {} of them not compared", unmeasured) : ""));
    }
    end_section();
  }

  void add_files(const std::vector<FileChange>& files) {
    add_list(files, 0, "file", [&](const FileChange& file) {
      const bool type_tells = !file.old_type.empty() || !file.type.starts_with("mode");
      add_part(file, brief_name(old_and_new(file.old_name, file.name)), 0, type_tells);
      if (!file.problem.empty())
        add_line(1, "note", printable(fmt::format("as {}, {}", file.format, file.problem)));
      add_list(file.tensors, 1, "tensor",
               [&](const TensorChange& tensor) { add_part(tensor, tensor_label(tensor), 1, true); });
      if (file.unchanged_tensors > 0) {
        add_line(1, "same",
                 count_of(file.unchanged_tensors, "tensor") +
                     (file.tensors.empty() ? "; only what lies around them differs" : ""));
      }
    });
  }

  [[nodiscard]] const std::string& text() const { return text_; }

private:
  void add_part(const PartChange& part, const std::string& label, std::size_t depth, bool with_type) {
    add_line(
        depth, name_of(part.change),
        fmt::format("{}{}: {}{}", label,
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

  template <typename Part, typename Add>
  void add_list(const std::vector<Part>& parts, std::size_t depth, std::string_view noun, const Add& add) {
    const std::vector<const Part*> shown = pick(parts, max_lines_);
    for (const Part* part : shown) add(*part);
    if (shown.size() < parts.size())
      add_rest(depth, count_of(parts.size() - shown.size(), fmt::format("more {}", noun)));
  }

  void add_rest(std::size_t depth, const std::string& rest) {
    add_line(depth, "...", fmt::format("and {}; `tonnage diff --all` lists every one", rest));
  }

  void end_section() {
    if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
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
  lines.add_totals(difference);
  lines.add_values(difference.files);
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
    for (const TensorChange& tensor : file.tensors) tensors.push_back(brief_name(tensor.name, tensor.place));
    files.push_back(tensors.empty() ? file.name
                                    : fmt::format("{} ({})", file.name, join_some(tensors, most)));
  }
  return printable(fmt::format("{}; {} of {} is new", join_some(files, most),
                               format_size(difference.new_bytes.value_or(difference.bytes)),
                               format_size(difference.bytes)));
}

}  // namespace tonnage::inspect
