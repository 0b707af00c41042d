// One of a command's output streams, on its way to the markers, the log and the console.
#pragma once

#include <string>

#include "base/secrets.hpp"
#include "ci/observer.hpp"
#include "os/process.hpp"
#include "runner/log_file.hpp"
#include "runner/markers.hpp"

namespace tonnage::runner {

struct LineStyle {
  std::string label;  // starts each line on the console, to tell cells that run together apart
  bool timestamps = false;
  // The output is the command's own, as under `time`: its workflow commands stay live, and on the console
  // only known values are masked.
  bool passes_through = false;
  bool pass_stdout = false;  // otherwise all output goes to standard error
};

class Channel {
public:
  Channel(ci::Observer& observer, os::Stream destination, const LineStyle& style, LogFile& log,
          Markers& markers)
      : observer_(observer), destination_(destination), style_(style), log_(log), markers_(markers) {}

  // Throws os::OutputClosed once nobody reads the destination.
  void receive(std::string_view piece);
  void finish();

private:
  void end_line();
  void take_rest_of_line();
  void mask_and_show(bool is_last);
  void decorate_and_show(std::string_view masked, bool is_last);
  void show(std::string_view text);

  ci::Observer& observer_;
  os::Stream destination_;
  const LineStyle& style_;
  LogFile& log_;
  Markers& markers_;
  std::string line_;       // as it came
  std::size_t taken_ = 0;  // how much of the line has gone on to be masked
  std::string unmasked_;
  SecretMasker log_masker_{Masking::values_and_shapes};
  SecretMasker passing_masker_{Masking::values};
  std::string undecorated_;  // the start of a line
  bool has_reader_ = true;
};

}  // namespace tonnage::runner
