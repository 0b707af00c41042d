// A run as records for PyTorch's benchmark database.
#include "base/text.hpp"
#include "report/escaping.hpp"
#include "report/summary.hpp"

namespace tonnage::report {
namespace {

struct BenchmarkMetric {
  std::string name;
  double value = 0;
  double target = 0;  // 0 means that there is no target
};

// Sizes are in megabytes, because the database's 32-bit floats cannot hold a count of bytes.
double megabytes(std::uint64_t bytes) {
  return static_cast<double>(bytes) / 1e6;
}

std::vector<BenchmarkMetric> metrics_of(const ledger::Record& cell) {
  if (cell.status == ledger::Status::skipped) return {};
  if (!cell.exported()) return {{"FAILURE_REPORT"}};
  std::vector<BenchmarkMetric> metrics;
  // A cached cell has no timings, and zeros would pass for a gain.
  if (cell.seconds > Seconds(0)) {
    metrics = {{"export_time(s)", cell.seconds.count(), cell.budget_seconds.value_or(Seconds()).count()},
               {"export_cpu_time(s)", cell.cpu_seconds.count()},
               {"export_peak_memory(MB)", megabytes(cell.peak_rss_bytes)}};
  }
  if (!cell.digest.empty()) metrics.push_back({"output_size(MB)", megabytes(cell.bytes)});
  if (cell.stored) metrics.push_back({"sent_size(MB)", megabytes(cell.sent_bytes)});
  for (const auto& [name, seconds, peak] : cell.sections) {
    metrics.push_back({fmt::format("export_time.{}(s)", name), seconds.count()});
    if (peak > 0) metrics.push_back({fmt::format("export_peak_memory.{}(MB)", name), megabytes(peak)});
  }
  for (const auto& [name, value] : cell.metrics) metrics.push_back({name, value});
  return metrics;
}

// Every value of an extra_info has to be a string.
Json extra_info_of(const ledger::Record& cell) {
  Json info = {{"cell", cell.name}, {"status", cell.status}};
  if (cell.contended) info["contended"] = "true";
  if (const auto reasons = unarmed_gates_of(cell); !reasons.empty())
    info["not_checked"] = join(reasons, "; ");
  if (cell.exported()) return info;
  info["failure_type"] = cell.failure ? cell.failure->cause : name_of(cell.status);
  info["job_conclusion"] = cell.status == ledger::Status::cancelled ? "CANCELLED" : "FAILURE";
  if (cell.failure) info["failure_signature"] = cell.failure->signature;
  return info;
}

Json benchmark_record(const ledger::Record& cell, const std::string& benchmark_name) {
  // Without runners, the uploader would put down its own machine.
  const Json runner = {{"name", cell.runner.empty() ? "unknown" : cell.runner}, {"type", cell.runner_family}};
  Json record = {
      {"schema_version", "v3"},
      {"benchmark", {{"name", benchmark_name}, {"mode", "export"}, {"extra_info", extra_info_of(cell)}}},
      {"model",
       {{"name", cell.model.empty() ? cell.name : cell.model},
        {"type", "OSS model"},
        {"backend", cell.config}}},
      {"runners", Json::array({runner})}};
  if (cell.finished != Timestamp())
    record["timestamp"] = std::chrono::floor<std::chrono::seconds>(cell.finished).time_since_epoch().count();
  return record;
}

}  // namespace

std::string as_benchmark_v3(const Summary& summary, const std::string& benchmark_name) {
  std::vector<std::string> lines;
  for (const ledger::Record& cell : summary.cells) {
    Json record = benchmark_record(cell, benchmark_name);
    for (const auto& [name, value, target] : metrics_of(cell)) {
      record["metric"] = {
          {"name", name}, {"benchmark_values", Json::array({value})}, {"target_value", target}};
      lines.push_back(escape_json(record));
    }
  }
  return fmt::format("[\n{}\n]\n", join(lines, ",\n"));
}

}  // namespace tonnage::report
