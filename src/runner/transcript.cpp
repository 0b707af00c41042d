#include "runner/transcript.hpp"

#include "os/machine.hpp"

namespace tonnage::runner {
namespace {

std::vector<std::string> metric_names(const matrix::Budget& budget) {
  std::vector<std::string> names;
  for (const auto& [measure, limits] : budget) {
    if (matrix::is_metric(measure)) names.push_back(measure);
  }
  return names;
}

}  // namespace

Step Transcript::run(const std::string& phase, os::Command command, const matrix::Settings& settings) {
  command.timeout = settings.timeout;
  command.silence_timeout = settings.silence_timeout;
  command.separate_streams = style_.pass_stdout;
  // Into a pipe Python writes in blocks, which would mistime its sections and make it seem silent.
  command.environment.emplace("PYTHONUNBUFFERED", "1");

  Markers markers(metric_names(settings.budget));
  Channel out(observer_, style_.pass_stdout ? os::Stream::out : os::Stream::err, style_, log_, markers);
  Channel err(observer_, os::Stream::err, style_, log_, markers);
  const std::uint64_t earlier_kills = os::out_of_memory_kills();
  Step step{.phase = phase, .program = command.arguments.front(), .started = now()};
  step.outcome = os::run(command, [&](os::Stream stream, std::string_view piece) {
    (stream == os::Stream::out ? out : err).receive(piece);
  });
  out.finish();
  err.finish();
  step.tail = log_.end_step();
  if (step.outcome.ending == os::Ending::cancelled) throw Interrupted{step.outcome.code};

  step.kernel_killed_for_memory = !step.outcome.succeeded() && os::out_of_memory_kills() > earlier_kills;
  step.figures = {step.outcome.wall_time, step.outcome.cpu_time, step.outcome.peak_memory};
  markers.finish(step.figures);
  return step;
}

}  // namespace tonnage::runner
