#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "ledger/lookup.hpp"
#include "report/table.hpp"
#include "store/upkeep/collector.hpp"

namespace tonnage::cli {
namespace {

std::string describe_collection(const store::gc::Collected& collected, bool dry_run) {
  report::Table expired({{dry_run ? "would expire" : "expired"}, {"run"}, {"scope"}, {"made"}});
  for (const auto& [address, header] : collected.expired) {
    expired.add_row({header.name, header.provenance.run, address.scope,
                     format_timestamp_briefly(header.provenance.time)});
  }
  report::Table totals({{"what"}, {"count", report::Align::right}, {"bytes", report::Align::right}});
  const auto add = [&](const std::string& what, const store::gc::ObjectCount& total, std::string_view sign) {
    totals.add_row({what, std::to_string(total.count),
                    std::string(total.bytes > 0 ? sign : "") + format_size(total.bytes)});
  };
  add("unused packs", collected.unused_packs, "-");
  add("rewritten packs", collected.rewritten_packs, "-");
  add("their replacements", collected.new_packs, "+");
  add("leftovers", collected.leftovers, "-");
  return fmt::format("{}{}{}\n{} {}: from {} to {}\n", expired.text(), collected.expired.empty() ? "" : "\n",
                     totals.text(), dry_run ? "would free" : "freed", format_size(collected.freed_bytes()),
                     format_size(collected.bytes_before), format_size(collected.bytes_after()));
}

class Gc final : public Command {
public:
  explicit Gc(CLI::App& app)
      : Command(app, "gc", "Free space, safely beside writers",
                "tonnage gc --keep-days 14 --keep-last 3 --dry-run") {
    constexpr double max_days = 36'500;
    option("--keep-days", keep_days_, "N", "Keep the versions of the last N days")
        .check(CLI::Range(0.0, max_days));
    option("--keep-last", retention_.last, "N", "Keep the last N versions of each name")
        .check(CLI::Range(0, INT32_MAX));
    option("--untrusted-days", untrusted_days_, "N",
           "Keep nothing older outside main, local and tags; any retention implies 7 for pull requests")
        .check(CLI::Range(0.0, max_days));
    option("--grace", grace_, "D", "Leave unfinished pushes alone for this long; 24h by default");
    flag("--dry-run", dry_run_, "Show what would be freed, and change nothing");
  }

  Reply run(Session& session) override {
    constexpr Seconds day = std::chrono::days(1);
    if (keep_days_) retention_.age = *keep_days_ * day;
    if (untrusted_days_) retention_.untrusted_age = *untrusted_days_ * day;
    if (!grace_.empty()) retention_.grace = parse_duration(grace_);
    const store::Store& store = session.store();
    // Without the marker there is no telling whose objects these are, or in what format.
    if (!store.exists()) throw ledger::no_such_store(store);

    const ProgressHandler on_progress = ci::console().track("rewriting packs");
    const store::gc::Collected collected = collect(
        store, retention_, dry_run_ ? store::gc::Mode::dry_run : store::gc::Mode::collect, on_progress);
    for (const std::string& warning : collected.warnings) ci::console().warn(printable(warning));
    return {describe_collection(collected, dry_run_),
            {{"dry_run", dry_run_},
             {"expired", collected.expired},
             {"bytes_before", collected.bytes_before},
             {"bytes_after", collected.bytes_after()},
             {"freed_bytes", collected.freed_bytes()},
             {"unused_packs", collected.unused_packs},
             {"rewritten_packs", collected.rewritten_packs},
             {"new_packs", collected.new_packs},
             {"leftovers", collected.leftovers}}};
  }

private:
  store::gc::Retention retention_;
  std::optional<double> keep_days_;
  std::optional<double> untrusted_days_;
  std::string grace_;
  bool dry_run_ = false;
};

}  // namespace

CommandPointer add_gc(CLI::App& app) {
  return std::make_unique<Gc>(app);
}

}  // namespace tonnage::cli
