// Who made an artifact or a record, and from what.
#pragma once

#include <string>

#include "base/json.hpp"

namespace tonnage::store {

// Who is writing or reading, and on what kind of machine.
struct Identity {
  std::string author;
  std::string runner;  // the runner class
  std::string platform;

  // The runner class if the user named it, or else only the platform, because a re-run may land on any CPU.
  [[nodiscard]] const std::string& family() const {
    return runner.starts_with(platform + " ") ? platform : runner;
  }
};
TONNAGE_JSON_FIELDS(Identity, author, runner, platform)

// A run's order is its place among the runs of its scope: one that begins later has a higher order, whatever
// the clocks say. Where they agree it is the time in microseconds, so the time stands in for a missing
// `stored_order`.
inline std::uint64_t order_or_time(std::uint64_t stored_order, Timestamp began) {
  return stored_order != 0 ? stored_order : began.time_since_epoch().count();
}

struct Provenance {
  std::string run;
  std::uint32_t attempt = 1;
  Timestamp run_began;  // the run's first write, in any attempt, by that writer's clock
  Timestamp time;
  // Each is empty when it is unknown or does not apply.
  std::string commit;
  std::string ref;
  std::string job;  // see ci::Job::name
  std::string job_id;
  std::string model;
  std::string config;
  std::uint64_t run_order = 0;
  std::uint64_t after_main = 0;  // in the scope `local`: the order of main's newest run when this one began

  [[nodiscard]] std::uint64_t order() const { return order_or_time(run_order, run_began); }

  // Whether this is another execution of the same job.
  [[nodiscard]] bool is_retry_of(const Provenance& earlier) const {
    return !job.empty() && job == earlier.job && (job_id.empty() || job_id != earlier.job_id);
  }
};
TONNAGE_JSON_FIELDS(Provenance, run, attempt, run_began, time, commit, ref, job, job_id, model, config,
                    run_order, after_main)

}  // namespace tonnage::store
