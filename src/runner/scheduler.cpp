#include "runner/scheduler.hpp"

#include <deque>
#include <list>
#include <set>

#include "base/thread_pool.hpp"
#include "ci/observer.hpp"
#include "os/directory.hpp"
#include "os/signals.hpp"

namespace tonnage::runner {
namespace {

struct Job {
  CellRun* run;
  std::uint64_t expected_memory = 0;
};

// Cells export in waves, and upload between them, when nothing is being timed.
class Scheduler {
public:
  Scheduler(const std::vector<matrix::Cell>& cells, const store::Store& store, const Context& context,
            const RunOptions& options)
      : options_(options), producing_(options.jobs, ResultOrder::as_finished) {
    std::map<std::string, ledger::LastResult> last_results =
        ledger::read_last_results(store, matrix::names_of(cells));
    Workspace::sweep(options.work_directory());
    const std::uint64_t free_space = os::free_space(options.work_directory());
    for (const matrix::Cell& cell : cells) {
      for (const matrix::Need& need : cell.settings.needs) dependants_[need.cell];
    }
    for (const matrix::Cell& cell : cells) {
      CellRun& run = runs_.emplace_back(cell, store, context, options, dependants_.contains(cell.name));
      if (!run.admit()) {
        produced_.push_back(&run);
        continue;
      }
      for (const matrix::Need& need : cell.settings.needs) dependants_[need.cell].push_back(&run);
      const ledger::LastResult& last = last_results[cell.name];
      waiting_.push_back({&run, last.peak_rss_bytes});
      if (last.bytes <= free_space) continue;
      context.observer.warn(fmt::format("{} last wrote {}, and the disk has {} free", cell.name,
                                        format_size(last.bytes), format_size(free_space)));
    }
  }

  RunResult run() && {
    finish_produced();
    while (!waiting_.empty() || !running_.empty()) {
      while (start_next()) {
      }
      if (!running_.empty()) await_one();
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
    if (producing_.is_full() || produced_.size() >= options_.jobs) return false;
    std::uint64_t memory_in_use = 0;
    for (const Job& job : running_) memory_in_use += job.expected_memory;
    const auto next = std::ranges::find_if(waiting_, [&](const Job& job) {
      return job.run->has_all_it_needs() &&
             (running_.empty() || memory_in_use + job.expected_memory <= options_.jobs_memory);
    });
    if (next == waiting_.end()) return false;
    producing_.add([run = next->run] { return run->produce(), run; });
    running_.splice(running_.end(), waiting_, next);
    if (running_.size() > 1) {
      for (const Job& job : running_) contended_.insert(job.run);
    }
    return true;
  }

  void await_one() {
    CellRun* run = producing_.take();
    running_.remove_if([&](const Job& job) { return job.run == run; });
    run->record().contended = contended_.contains(run);
    produced_.push_back(run);
  }

  void finish_produced() {
    while (!produced_.empty()) {
      CellRun* run = produced_.front();
      produced_.pop_front();
      const std::optional<Error> error = run->finish();
      if (!result_.store_error) result_.store_error = error;
      pass_on(*run);
    }
  }

  void pass_on(CellRun& finished) {
    for (CellRun* dependant : dependants_[finished.record().name]) {
      const auto job = std::ranges::find(waiting_, dependant, &Job::run);
      if (job == waiting_.end()) continue;
      dependant->receive(finished);
      if (!dependant->is_settled()) continue;
      waiting_.erase(job);
      produced_.push_back(dependant);
    }
    finished.release_outputs();
  }

  const RunOptions& options_;
  std::deque<CellRun> runs_;
  std::list<Job> waiting_;
  std::list<Job> running_;
  std::deque<CellRun*> produced_;
  std::map<std::string, std::vector<CellRun*>> dependants_;  // by the name of the cell that they need
  std::set<CellRun*> contended_;
  RunResult result_;
  TaskQueue<CellRun*> producing_;
};

}  // namespace

RunResult run_cells(const std::vector<matrix::Cell>& cells, const store::Store& store, const Context& context,
                    const RunOptions& options) {
  return Scheduler(cells, store, context, options).run();
}

}  // namespace tonnage::runner
