#include "base/text.hpp"
#include "cli/command.hpp"
#include "ledger/lookup.hpp"
#include "report/table.hpp"
#include "runner/judge.hpp"

namespace tonnage::cli {
namespace {

std::string sample_table(const ledger::Series& series, std::size_t first_shown) {
  using report::Align;
  report::Table table({{"finished"},
                       {"run"},
                       {"commit"},
                       {"time", Align::right},
                       {"cpu", Align::right},
                       {"memory", Align::right},
                       {"size", Align::right},
                       {"note"}});
  for (std::size_t i = first_shown; i < series.samples.size(); ++i) {
    const ledger::Sample& sample = series.samples[i];
    const std::string note = i < series.baseline_start() ? "before the baseline" : "";
    table.add_row({format_timestamp_briefly(sample.time), sample.run, abbreviate(sample.commit),
                   format_duration(sample.seconds), format_duration(sample.cpu_seconds),
                   format_size(sample.peak_rss_bytes), sample.bytes > 0 ? format_size(sample.bytes) : "",
                   sample.rejected ? "over budget" : note});
  }
  return table.text();
}

class History final : public Command {
public:
  explicit History(CLI::App& app)
      : Command(app, "history", "Show a name's past timings on main",
                "tonnage history mv3/xnnpack_q8 --last 50") {
    argument("NAME", name_, "A cell, or a name given to `time`");
    option("--runner", runner_, "CLASS", "Only this runner class");
    option("--last", last_, "N", "How many to show for each runner class; 20 by default")
        .check(CLI::Range(std::size_t{1}, ledger::Series::max_samples));
  }

  Reply run(Session& session) override {
    Reply reply{.json = {{"name", name_}, {"series", Json::array()}}};
    for (ledger::Series& series : ledger::require_series(session.store(), name_, runner_)) {
      const auto creep = runner::describe_creep(series.baseline());
      const std::size_t first_shown = series.samples.size() - std::min(last_, series.samples.size());
      reply.text +=
          fmt::format("{}{} on {}\n{}{}", reply.text.empty() ? "" : "\n", name_, printable(series.runner),
                      sample_table(series, first_shown), creep ? *creep + "\n" : "");
      series.samples.erase(series.samples.begin(),
                           series.samples.begin() + static_cast<std::ptrdiff_t>(first_shown));
      reply.json["series"].emplace_back(series)["creep"] = creep;
    }
    return reply;
  }

private:
  std::string name_;
  std::string runner_;
  std::size_t last_ = 20;
};

}  // namespace

CommandPointer add_history(CLI::App& app) {
  return std::make_unique<History>(app);
}

}  // namespace tonnage::cli
