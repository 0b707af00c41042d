#include "runner/determinism.hpp"

#include "base/text.hpp"
#include "inspect/difference.hpp"

namespace tonnage::runner {
namespace {

ledger::Finding determinism_finding(ledger::Level level, std::optional<double> new_bytes,
                                    std::string_view message) {
  return {.kind = "determinism",
          .level = level,
          .measure = "new_bytes",
          .actual = new_bytes,
          .message = std::string(message)};
}

}  // namespace

ledger::Finding compare_exports(ci::Observer& observer, const store::Source& first,
                                const store::Source& second) {
  constexpr std::size_t max_lines = 20;
  const inspect::Difference difference = compare(
      *inspect::open_local("the first export", first, inspect::StoredSizes::skip),
      *inspect::open_local("the second", second, inspect::StoredSizes::skip), inspect::LoneNames::count);
  if (difference.files.empty())
    return determinism_finding(ledger::Level::note, 0, "a second export gave the same bytes");
  const std::string text = as_text(difference, max_lines);
  for (const std::string_view line : split(trim(text), '\n')) observer.say(line);
  return determinism_finding(ledger::Level::warn, difference.new_bytes,
                             "not deterministic: a second export differs in " + summarize(difference));
}

ledger::Finding determinism_unknown(std::string_view reason) {
  return determinism_finding(ledger::Level::warn, std::nullopt,
                             fmt::format("a second export could not be compared: {}", reason));
}

}  // namespace tonnage::runner
