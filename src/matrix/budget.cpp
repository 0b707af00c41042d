#include "matrix/budget.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tonnage::matrix {
namespace {

Bound parse_bound(std::string_view measure, const std::string& name) {
  const std::vector<std::string> names = split_list(bound_names);
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw Error(ErrorKind::usage, "there is no bound {}", quote(name)).with_hint("{}", suggest(name, names));
  const auto bound = static_cast<Bound>(found - names.begin());
  if (!is_ceiling(bound) && depends_on_the_machine(measure))
    throw Error(ErrorKind::usage, "{} can have a ceiling, but no `{}`", measure, name);
  return bound;
}

Limit parse_change(std::string_view measure, std::string_view typed) {
  std::string_view text = trim(typed.substr(typed.starts_with('+') ? 1 : 0));
  if (text.starts_with('-')) {
    throw Error(ErrorKind::usage, "the change {} is negative", quote(typed))
        .with_hint("`max_drop` and `max_rise` take how far the figure may move, as in `max_drop: 1%`");
  }
  if (!text.ends_with('%')) return {parse_amount(measure, std::string(text))};
  text.remove_suffix(1);
  if (const auto percent = parse_number(trim(text))) return {percent, true};
  throw Error(ErrorKind::usage, "{} is not a percentage", quote(typed));
}

}  // namespace

void check_metric_name(std::string_view name) {
  check_name("name of a metric", name);
  if (is_metric(name)) return;
  throw Error(ErrorKind::usage, "a metric cannot be named {}, which tonnage measures itself", quote(name))
      .with_hint("report it under another name");
}

double parse_amount(std::string_view measure, const std::string& text) {
  if (text.ends_with('%')) {
    throw Error(ErrorKind::usage, "{} must be {}, not {}", quote(measure),
                is_metric(measure) ? "a number" : "an amount", quote(text))
        .with_hint("to limit the change from main, write {}",
                   is_metric(measure) ? "it as `max_drop` or `max_rise`" : "a rise such as +2%");
  }
  if (measure == time_measure) return parse_duration(text).count();
  if (!is_metric(measure)) return static_cast<double>(parse_size(text));
  if (const auto number = parse_number(text)) return *number;
  throw Error(ErrorKind::usage, "the budget of {} must be a number, not {}", quote(measure), quote(text));
}

std::string format_amount(std::string_view measure, double amount) {
  if (measure == time_measure) return format_duration(Seconds(amount));
  if (is_metric(measure)) return fmt::format("{:.10g}", amount);
  return format_size(static_cast<std::uint64_t>(std::clamp(amount, 0.0, 0x1p63)));
}

std::string format_limit(std::string_view measure, const Limit& limit) {
  if (!limit.value) return "auto";
  return limit.is_percent ? fmt::format("{:.10g}%", *limit.value) : format_amount(measure, *limit.value);
}

void set_bound(Bounds& bounds, std::string_view measure, const std::string& name, const std::string& text) {
  const Bound bound = parse_bound(measure, name);
  if (text == "none") {
    bounds.erase(bound);
  } else if (is_relative(bound)) {
    bounds[bound] = parse_change(measure, text);
  } else {
    bounds[bound] = bound == Bound::max && text == "auto" ? Limit{} : Limit{parse_amount(measure, text)};
  }
}

void set_ceiling(Bounds& bounds, std::string_view measure, const std::string& text) {
  if (text == "none") return bounds.clear();
  if (is_metric(measure) && text.starts_with('+') && !text.ends_with('%')) {
    throw Error(ErrorKind::usage, "the budget {} of {} could be a ceiling or a rise", quote(text),
                quote(measure))
        .with_hint("write it as `max` or `max_rise`");
  }
  std::erase_if(bounds, [](const auto& one) { return is_ceiling(one.first); });
  set_bound(bounds, measure, text.starts_with('+') ? "max_rise" : "max", text);
}

bool Limits::has_any(const std::function<bool(Bound, const Limit&)>& is_wanted) const {
  const auto matches = [&](const auto& one) { return is_wanted(one.first, one.second); };
  return std::ranges::any_of(warn, matches) || std::ranges::any_of(fail, matches);
}

}  // namespace tonnage::matrix
