#include "inspect/values.hpp"

#include <cmath>
#include <unordered_map>

#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "formats/value_comparison.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"

namespace tonnage::inspect {
namespace {

using formats::Malformed;

// Reads both sides for one part of a comparison. A cosine needs every value, but the chunks that the sides
// share need be downloaded only once.
class SharedReads {
public:
  // Returns a source for a tensor in `file`.
  formats::ByteSource source(const Subject& subject, const File& file) {
    return [this, &subject, &file](const formats::ByteRequest& request) {
      os::check_interruption();
      const File* holder = subject.find_beside(file, request.file);
      if (holder == nullptr) throw Malformed("its scales are in {}, which is not here", quote(request.file));
      if (request.offset > holder->entry->size || request.into.size() > holder->entry->size - request.offset)
        throw Malformed("its scales lie outside their file");
      const Span span{request.offset, request.offset + request.into.size()};
      if (request.is_window) return read_window(subject, {holder, span}, request.into);
      subject.read(*holder, {{span, request.into.data()}});
    };
  }

private:
  // The bytes of a chunk that are at hand, from its byte `skipped` on.
  struct Slice {
    std::uint64_t skipped;
    Bytes bytes;
  };

  void read_window(const Subject& subject, const FileRange& range, MutableBytes into) {
    const bool can_share = subject.root() != nullptr && last_subject_ != nullptr && last_subject_ != &subject;
    subject.read(*range.file,
                 can_share ? copy_shared(range, into) : std::vector<Destination>{{range.span, into.data()}});
    last_subject_ = &subject;
    last_range_ = range;
    last_bytes_ = into;
  }

  // Returns what remains to be read.
  [[nodiscard]] std::vector<Destination> copy_shared(const FileRange& range, MutableBytes into) const {
    std::unordered_map<chunk::Digest, Slice, chunk::DigestHash> at_hand;
    for (const Piece& piece : last_range_.pieces()) {
      const Span part = overlap(piece.span, last_range_.span);
      at_hand[piece.digest] = {part.begin - piece.span.begin,
                               last_bytes_.subspan(part.begin - last_range_.span.begin, part.size())};
    }
    std::vector<Destination> rest;
    for (const Piece& piece : range.pieces()) {
      const Span part = overlap(piece.span, range.span);
      std::uint8_t* target = &into[part.begin - range.span.begin];
      const auto found = at_hand.find(piece.digest);
      if (found != at_hand.end() && found->second.skipped == part.begin - piece.span.begin &&
          found->second.bytes.size() == part.size()) {
        std::memcpy(target, found->second.bytes.data(), part.size());
      } else {
        rest.push_back({part, target});
      }
    }
    return rest;
  }

  const Subject* last_subject_ = nullptr;
  FileRange last_range_{};
  Bytes last_bytes_;
};

// One pair's comparison, and what its parts found.
struct Measurement {
  const TensorPair* pair;
  std::string problem;
  std::optional<formats::ValueComparison> comparison;
  bool counts_only = false;  // the new tensor is compared with itself, for its NaNs and infinities
  formats::ErrorSums sums;
};

Measurement plan_measurement(const TensorPair& pair, std::uint64_t window_size) {
  Measurement planned{&pair};
  try {
    if (pair.old == nullptr) throw Malformed("it has no old tensor to be compared with");
    planned.comparison.emplace(*pair.old, *pair.fresh, window_size);
    return planned;
  } catch (const Malformed& malformed) {
    planned.problem = malformed.reason;
  }
  try {
    planned.counts_only = true;
    planned.comparison.emplace(*pair.fresh, *pair.fresh, window_size);
  } catch (const Malformed&) {
    planned.comparison.reset();
  }
  return planned;
}

ValueChange conclude(const Measurement& measurement) {
  const formats::ErrorSums& sums = measurement.sums;
  ValueChange values{.problem = measurement.problem};
  if (!measurement.comparison) return values;
  values.nan = sums.nans;
  values.inf = sums.infinities;
  if (measurement.counts_only) return values;
  values.old_nan = sums.old_nans;
  values.old_inf = sums.old_infinities;
  values.unscaled = measurement.comparison->is_unscaled();
  values.nonfinite_mismatches = sums.nonfinite_mismatches;
  if (measurement.comparison->part_count() == 0) {
    values.problem = "it has no elements";
  } else if (sums.count == 0) {
    values.problem = "no element is finite on both sides";
  } else if (sums.max_error > 0 && sums.error_squares == 0) {
    values.problem = "its errors are too small to square";
  } else if (!std::isfinite(sums.error_squares + sums.old_squares + sums.new_squares)) {
    values.problem = "its values are too large to square";
  } else {
    values.max_abs_error = sums.max_error;
    values.rms_error = std::sqrt(sums.error_squares / static_cast<double>(sums.count));
    const double larger = std::max(sums.old_squares, sums.new_squares);
    values.relative_error = larger > 0 ? std::sqrt(sums.error_squares / larger) : 0;
    if (const double lengths = std::sqrt(sums.old_squares) * std::sqrt(sums.new_squares); lengths > 0)
      values.cosine = std::clamp(sums.products / lengths, -1.0, 1.0);
  }
  return values;
}

// What one thread does at a time.
struct Job {
  Measurement* measurement;
  std::uint64_t part;
  formats::ErrorSums sums;
  std::string problem;
};

void run_job(const Subject& before, const Subject& after, Job& job) {
  const Measurement& measurement = *job.measurement;
  const TensorPair& pair = *measurement.pair;
  SharedReads reads;
  const formats::ByteSource fresh = reads.source(after, *pair.new_file);
  const formats::ByteSource old = measurement.counts_only ? fresh : reads.source(before, *pair.old_file);
  try {
    job.sums = measurement.comparison->compare_part(job.part, old, fresh, after.root() == nullptr);
  } catch (const Malformed& malformed) {
    job.problem = malformed.reason;
  }
}

}  // namespace

void measure_values(const Subject& before, const Subject& after, const std::vector<TensorPair>& pairs) {
  // A local window stays in the core's cache. A stored one is a request, and many of those hide the latency.
  const bool is_local = before.root() == nullptr && after.root() == nullptr;
  const std::uint64_t window_size = is_local ? 128 * kib : 4 * mib;
  const std::size_t threads = is_local ? os::core_count() : 12;
  constexpr std::size_t transposing_threads = 2;

  std::vector<Measurement> measurements;
  measurements.reserve(pairs.size());
  std::vector<Job> jobs;
  std::vector<Job> transposing_jobs;
  for (const TensorPair& pair : pairs) {
    if (pair.fresh->is_graph && (pair.old == nullptr || pair.old->is_graph)) continue;
    Measurement& planned = measurements.emplace_back(plan_measurement(pair, window_size));
    for (std::uint64_t part = 0; planned.comparison && part < planned.comparison->part_count(); ++part)
      (planned.comparison->is_transposed() ? transposing_jobs : jobs).push_back({&planned, part});
  }
  const auto run_all = [&](std::vector<Job>& list, std::size_t thread_count) {
    parallel_for(list.size(), thread_count, [&](std::size_t i) { run_job(before, after, list[i]); });
    // Adding the parts in their order makes the figures the same on any number of cores.
    for (const Job& job : list) {
      job.measurement->sums += job.sums;
      if (job.problem.empty()) continue;
      job.measurement->problem = job.problem;
      job.measurement->comparison.reset();
    }
  };
  run_all(jobs, threads);
  run_all(transposing_jobs, transposing_threads);
  for (const Measurement& measurement : measurements)
    measurement.pair->change->values = conclude(measurement);
}

}  // namespace tonnage::inspect
