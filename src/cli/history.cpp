#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "ledger/lookup.hpp"
#include "ledger/main_exports.hpp"
#include "report/changes.hpp"
#include "report/table.hpp"
#include "runner/judge.hpp"
#include "store/format/document.hpp"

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
                       {"metrics"},
                       {"note"}});
  for (std::size_t i = first_shown; i < series.samples.size(); ++i) {
    const ledger::Sample& sample = series.samples[i];
    const std::string note = i < series.baseline_start() ? "before the baseline" : "";
    table.add_row({format_timestamp_briefly(sample.time), sample.run, abbreviate(sample.commit),
                   format_duration(sample.seconds), format_duration(sample.cpu_seconds),
                   format_size(sample.peak_rss_bytes), sample.bytes > 0 ? format_size(sample.bytes) : "",
                   report::describe_metrics(sample), sample.rejected ? "over budget" : note});
  }
  return table.text();
}

// Returns main's exports that added no sample, because they were cached or ran beside other cells.
std::vector<ledger::MainExport> untimed_exports(const store::Store& store, const std::string& name,
                                                const std::string& runner,
                                                const std::vector<ledger::Series>& timed) {
  std::vector<ledger::MainExport> exports =
      store::if_readable([&] { return ledger::read_main_exports(store, name); }).exports;
  std::set<Timestamp> sampled;
  for (const ledger::Series& series : timed) {
    for (const ledger::Sample& sample : series.samples) sampled.insert(sample.time);
  }
  std::erase_if(exports, [&](const ledger::MainExport& one) {
    return sampled.contains(one.time) || (!runner.empty() && one.runner != runner);
  });
  return exports;
}

std::string untimed_table(const std::vector<ledger::MainExport>& exports) {
  report::Table table(
      {{"finished"}, {"run"}, {"commit"}, {"size", report::Align::right}, {"metrics"}, {"note"}});
  for (const ledger::MainExport& one : exports) {
    table.add_row({format_timestamp_briefly(one.time), one.run, abbreviate(one.commit),
                   format_size(one.bytes), report::describe_metrics(one), one.rejected ? "over budget" : ""});
  }
  return table.text();
}

void end_at_run(const std::string& run, std::vector<ledger::Series>& timed,
                std::vector<ledger::MainExport>& untimed) {
  std::optional<Timestamp> end;
  const auto note = [&](const ledger::Sample& sample) {
    if (sample.run == run) end = std::max(sample.time, end.value_or(sample.time));
  };
  for (const ledger::Series& series : timed) std::ranges::for_each(series.samples, note);
  std::ranges::for_each(untimed, note);
  if (!end) throw Error(ErrorKind::not_found, "main's history has nothing from run {}", printable(run));
  const auto is_later = [&](const ledger::Sample& sample) { return sample.time > *end; };
  for (ledger::Series& series : timed) std::erase_if(series.samples, is_later);
  std::erase_if(timed, [](const ledger::Series& series) { return series.samples.empty(); });
  std::erase_if(untimed, is_later);
}

class History final : public Command {
public:
  explicit History(CLI::App& app)
      : Command(app, "history", "Show a name's past timings, sizes and metrics on main",
                "tonnage history mv3/xnnpack_q8 --last 50") {
    argument("NAME", name_, "A cell, or a name given to `time`; NAME@REF ends at that version's run");
    option("--runner", runner_, "CLASS", "Only this runner class");
    option("--last", last_, "N", "How many to show for each runner class; 20 by default")
        .check(CLI::Range(std::size_t{1}, ledger::Series::max_samples));
  }

  Reply run(Session& session) override {
    std::optional<std::string> last_run;
    std::tie(name_, last_run) = name_and_run_of(session, name_);
    Reply reply{.json = {{"name", name_}, {"series", Json::array()}}};
    std::vector<ledger::Series> timed = ledger::list_series(session.store(), name_);
    std::erase_if(timed,
                  [&](const ledger::Series& series) { return !runner_.empty() && series.runner != runner_; });
    std::vector<ledger::MainExport> untimed = untimed_exports(session.store(), name_, runner_, timed);
    // With nothing to show, this throws an error that says why.
    if (timed.empty() && untimed.empty()) timed = ledger::require_series(session.store(), name_, runner_);
    if (last_run) end_at_run(*last_run, timed, untimed);
    for (ledger::Series& series : timed) {
      for (ledger::Sample& sample : series.samples) mask_secrets_in(sample);
      const auto creep = runner::describe_creep(series.baseline());
      const std::size_t first_shown = series.samples.size() - std::min(last_, series.samples.size());
      reply.text +=
          fmt::format("{}{} on {}\n{}{}", reply.text.empty() ? "" : "\n", name_, printable(series.runner),
                      sample_table(series, first_shown), creep ? *creep + "\n" : "");
      series.samples.erase(series.samples.begin(),
                           series.samples.begin() + static_cast<std::ptrdiff_t>(first_shown));
      reply.json["series"].emplace_back(series)["creep"] = creep;
    }
    untimed.erase(untimed.begin(),
                  untimed.end() - static_cast<std::ptrdiff_t>(std::min(last_, untimed.size())));
    reply.json["untimed"] = untimed;
    if (!untimed.empty())
      reply.text += fmt::format("{}{}, cached or beside other cells\n{}", timed.empty() ? "" : "\n", name_,
                                untimed_table(untimed));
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
