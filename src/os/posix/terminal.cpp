#include "os/terminal.hpp"

#include <climits>

#include <poll.h>
#include <unistd.h>

#include "os/signals.hpp"

namespace tonnage::os {
namespace {

int descriptor_of(Stream stream) {
  return stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO;
}

}  // namespace

bool write_stream(Stream stream, std::string_view text) {
  constexpr int timeout_milliseconds = 100;
  pollfd writable{descriptor_of(stream), POLLOUT};
  // A ready pipe accepts PIPE_BUF bytes without blocking, so a stalled reader cannot delay an interruption.
  const std::size_t most = ::lseek(writable.fd, 0, SEEK_CUR) < 0 ? PIPE_BUF : text.size();
  while (!text.empty()) {
    const int ready = ::poll(&writable, 1, timeout_milliseconds);
    if (ready == 0 && interruption() != 0) return false;
    if (ready <= 0) continue;
    const ssize_t count = ::write(writable.fd, text.data(), std::min(most, text.size()));
    // Some CI runners hand out non-blocking pipes.
    if (count < 0 && errno != EAGAIN) return false;
    text.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

bool flush_stream(Stream stream) {
  return flush_descriptor(descriptor_of(stream)) || errno == EBADF;
}

bool is_terminal(Stream stream) {
  return ::isatty(descriptor_of(stream)) != 0;
}

}  // namespace tonnage::os
