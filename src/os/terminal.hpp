// The standard output and error streams.
#pragma once

#include <string_view>

#include "os/process.hpp"

namespace tonnage::os {

// Writes without buffering. Returns false when the stream is closed or full, or stalls after a signal.
bool write_stream(Stream stream, std::string_view text);

// Returns false when the stream is a file, and what was written to it has not arrived.
[[nodiscard]] bool flush_stream(Stream stream);

bool is_terminal(Stream stream);

}  // namespace tonnage::os
