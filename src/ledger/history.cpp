#include "ledger/history.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "store/format/document.hpp"

namespace tonnage::ledger {
namespace {

std::optional<LastResult> read_last_result(const Store& store, const std::string& name) {
  return store::if_readable(
      [&] { return read_document<LastResult>(store, keys::of(Kind::last_result, main_scope, {name})); });
}

bool restarts_baseline(const Sample& sample, const std::vector<Sample>& baseline) {
  return !sample.rejected && !baseline.empty() &&
         (newly_accepted(sample.accepted, "time", baseline.back()) ||
          newly_accepted(sample.accepted, "memory", baseline.back()));
}

}  // namespace

std::optional<double> newly_accepted(const AcceptedFigures& accepted, const std::string& measure,
                                     const Sample& sample) {
  const auto figure = accepted.find(measure);
  if (figure == accepted.end() || contains(sample.accepted, *figure)) return std::nullopt;
  return figure->second;
}

bool is_like(const Sample& earlier, const Sample& latest) {
  const auto is_near = [](double a, double b, double share) {
    return std::abs(a - b) <= share * std::abs(b);
  };
  const auto is_metric_near = [&](const auto& metric) {
    return latest.metrics.contains(metric.first) &&
           is_near(metric.second, latest.metrics.at(metric.first), 0.01);
  };
  return is_near(earlier.seconds.count(), latest.seconds.count(), 0.2) &&
         static_cast<double>(earlier.peak_rss_bytes) <=
             1.1 * static_cast<double>(latest.peak_rss_bytes + 16 * mib) &&
         is_near(static_cast<double>(earlier.bytes), static_cast<double>(latest.bytes), 0.01) &&
         std::ranges::all_of(earlier.metrics, is_metric_near);
}

std::size_t Series::baseline_start() const {
  auto first = std::ranges::find(samples, accepted, &Sample::time);
  // A series that was cut for a report may lack that sample.
  if (first == samples.end())
    first = std::ranges::find_if(samples, [&](const Sample& one) { return one.time > accepted; });
  return first - samples.begin();
}

std::vector<Sample> Series::baseline() const {
  std::vector<Sample> counted;
  std::ranges::copy_if(std::span(samples).subspan(baseline_start()), std::back_inserter(counted),
                       [](const Sample& sample) { return !sample.rejected; });
  return counted;
}

Series read_series(const Store& store, const std::string& name, const std::string& runner) {
  return read_document<Series>(store, keys::of(Kind::series, main_scope, {name, runner}))
      .value_or(Series{name, runner});
}

Series read_series_before(const Store& store, const std::string& name, const std::string& runner,
                          Timestamp time, std::size_t most) {
  Series series = read_series(store, name, runner);
  std::erase_if(series.samples, [&](const Sample& sample) { return sample.time >= time; });
  const auto kept = static_cast<std::ptrdiff_t>(std::min(most, series.samples.size()));
  series.samples.erase(series.samples.begin(), series.samples.end() - kept);
  return series;
}

std::vector<Series> list_series(const Store& store, const std::optional<std::string>& name) {
  auto found = read_documents<Series>(
      store, name ? keys::of(Kind::series, main_scope, {*name}) : keys::of(Kind::series, main_scope));
  std::erase_if(found, [](const Series& series) { return series.samples.empty(); });
  std::ranges::sort(found, {}, [](const Series& series) { return std::tie(series.name, series.runner); });
  return found;
}

void add_sample(const Store& store, const Record& record) {
  const Sample sample{record,
                      record.finished,
                      record.provenance.run,
                      record.provenance.commit,
                      record.status == Status::over_budget,
                      record.accepted};
  const auto add = [&](Series& series) {
    std::tie(series.name, series.runner, series.model, series.config) =
        std::tie(record.name, record.runner, record.model, record.config);
    std::erase_if(series.samples,
                  [&](const Sample& other) { return other.time == sample.time && other.run == sample.run; });
    if (restarts_baseline(sample, series.baseline())) series.accepted = sample.time;
    series.samples.push_back(sample);
    if (series.samples.size() <= Series::max_samples) return;
    if (series.samples.front().time == series.accepted) series.accepted = {};
    series.samples.erase(series.samples.begin());
  };
  update_document<Series>(store, keys::of(Kind::series, main_scope, {record.name, record.runner}), add);
}

Series accept_series(const Store& store, const std::string& name, const std::string& runner) {
  Series result;
  update_document<Series>(store, keys::of(Kind::series, main_scope, {name, runner}), [&](Series& series) {
    if (series.samples.empty()) throw Error(ErrorKind::not_found, "{} has no history", quote(name));
    const Sample latest = series.samples.back();
    for (std::size_t i = series.samples.size(); i-- > 0;) {
      Sample& sample = series.samples[i];
      if (sample.time != latest.time && !(latest.rejected && sample.rejected && is_like(sample, latest)))
        break;
      sample.rejected = false;
      series.accepted = sample.time;
    }
    result = series;
  });
  return result;
}

std::map<std::string, LastResult> read_last_results(const Store& store,
                                                    const std::vector<std::string>& names) {
  std::vector<std::string> wanted = names;
  // For many names, one listing spares the requests for those that have none.
  if (constexpr std::size_t many = 64; wanted.size() > many) {
    const std::vector<Key> listed = list_keys(store, keys::of(Kind::last_result, main_scope));
    std::erase_if(wanted, [&](const std::string& name) {
      return !std::ranges::binary_search(listed, keys::of(Kind::last_result, main_scope, {name}));
    });
  }
  std::vector<std::optional<LastResult>> read(wanted.size());
  store.in_parallel(wanted.size(), [&](std::size_t i) { read[i] = read_last_result(store, wanted[i]); });
  std::map<std::string, LastResult> last_results;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (read[i]) last_results.emplace(wanted[i], *std::move(read[i]));
  }
  return last_results;
}

FailureBaseline compare_with_main(const Store& store, const Record& record) {
  const LastResult result = read_last_result(store, record.name).value_or(LastResult{});
  const bool is_rerun = result.last && result.last->run == record.provenance.run;
  const auto& outcome = is_rerun ? result.before_last : result.last;
  if (!outcome) return FailureBaseline::none;
  return outcome->signature == record.failure->signature ? FailureBaseline::failing_on_main
                                                         : FailureBaseline::new_failure;
}

void update_last_result(const Store& store, const Record& record) {
  const Provenance& provenance = record.provenance;
  const CellOutcome outcome{provenance.run, provenance.run_began,
                            record.failure ? record.failure->signature : "", provenance.order()};
  update_document<LastResult>(store, keys::of(Kind::last_result, main_scope, {record.name}),
                              [&](LastResult& result) {
                                result.name = record.name;
                                // An older run that ends late, or is run again, says nothing about main as it
                                // is now.
                                if (result.last && result.last->order() > outcome.order()) {
                                  if (!result.before_last || result.before_last->order() <= outcome.order())
                                    result.before_last = outcome;
                                  return;
                                }
                                if (result.last && result.last->run != outcome.run)
                                  result.before_last = result.last;
                                result.last = outcome;
                                if (!record.exported() || record.seconds == Seconds(0)) return;
                                result.duration = {};
                                for (const Phase& phase : record.phases) result.duration += phase.seconds;
                                result.peak_rss_bytes = record.peak_rss_bytes;
                                result.bytes = record.bytes;
                              });
}

}  // namespace tonnage::ledger
