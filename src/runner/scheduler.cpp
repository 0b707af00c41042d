#include "runner/scheduler.hpp"

#include <deque>
#include <list>
#include <set>

#include "base/thread_pool.hpp"
#include "ci/console.hpp"
#include "os/directory.hpp"
#include "os/signals.hpp"

namespace tonnage::pipeline {
namespace {

struct Job {
  CellRun* run;
  std::uint64_t expected_memory = 0;
  std::future<void> produced;
};

// Cells export in waves, and upload between them, when nothing is being timed.
class Scheduler {
public:
  Scheduler(const std::vector<matrix::Cell>& cells, const store::Store& store, const Context& context,
            const RunOptions& options)
      : options_(options), threads_(options.jobs) {
    std::map<std::string, store::Standing> standings = store::read_standings(store, matrix::names_of(cells));
    Workspace::sweep(options.work_directory());
    const std::uint64_t free_space = os::free_space(options.work_directory());
    for (const matrix::Cell& cell : cells) {
      CellRun& run = runs_.emplace_back(cell, store, context, options);
      if (!run.admit()) {
        produced_.push_back(&run);
        continue;
      }
      const store::Standing& last = standings[cell.name];
      waiting_.push_back({&run, last.peak_rss_bytes});
      if (last.bytes <= free_space) continue;
      ci::warn(fmt::format("{} last wrote {}, and the disk has {} free", cell.name, format_size(last.bytes),
                           format_size(free_space)));
    }
  }

  RunResult run() && {
    finish_produced();
    while (!waiting_.empty() || !running_.empty()) {
      while (start_next()) {
      }
      collect_produced();
      if (running_.empty()) finish_produced();
    }
    for (CellRun& run : runs_) result_.records.push_back(run.record());
    return std::move(result_);
  }

private:
  bool start_next() {
    if (os::interruption() != 0) {
      for (const Job& job : waiting_) produced_.push_back(job.run);
      waiting_.clear();
    }
    // Outputs wait on disk for their upload, so a wave ends once as many wait as can run.
    if (running_.size() == options_.jobs || produced_.size() >= options_.jobs) return false;
    std::uint64_t memory_in_use = 0;
    for (const Job& job : running_) memory_in_use += job.expected_memory;
    const auto next = std::ranges::find_if(waiting_, [&](const Job& job) {
      return running_.empty() || memory_in_use + job.expected_memory <= options_.jobs_memory;
    });
    if (next == waiting_.end()) return false;
    next->produced = threads_.submit([run = next->run] { run->produce(); });
    running_.splice(running_.end(), waiting_, next);
    if (running_.size() > 1) {
      for (const Job& job : running_) contended_.insert(job.run);
    }
    return true;
  }

  void collect_produced() {
    if (!running_.empty()) running_.front().produced.wait_for(std::chrono::milliseconds(10));
    running_.remove_if([this](Job& job) {
      if (job.produced.wait_for(Seconds(0)) != std::future_status::ready) return false;
      job.produced.get();
      job.run->record().contended = contended_.contains(job.run);
      produced_.push_back(job.run);
      return true;
    });
  }

  void finish_produced() {
    for (CellRun* run : std::exchange(produced_, {})) {
      const std::optional<Error> error = run->finish();
      if (!result_.store_error) result_.store_error = error;
    }
  }

  const RunOptions& options_;
  std::deque<CellRun> runs_;
  std::list<Job> waiting_;
  std::list<Job> running_;
  std::vector<CellRun*> produced_;
  std::set<CellRun*> contended_;
  RunResult result_;
  ThreadPool threads_;
};

}  // namespace

RunResult run_cells(const std::vector<matrix::Cell>& cells, const store::Store& store, const Context& context,
                    const RunOptions& options) {
  return Scheduler(cells, store, context, options).run();
}

}  // namespace tonnage::pipeline
