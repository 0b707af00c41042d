// Errors are thrown where their cause is known, gain context on the way up, and are printed once.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace tonnage {

// What went wrong, as far as a script needs to know. Each value is the exit code.
enum class ErrorKind {
  failed = 1,
  usage = 2,
  not_found = 4,
  unreachable = 5,
  damaged = 6,
  unsupported = 7,  // a later version of tonnage wrote it
};

class Error : public std::runtime_error {
public:
  template <typename... Args>
  Error(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), kind_(kind) {}

  // A copy that also says what to do about it.
  template <typename... Args>
  [[nodiscard]] Error with_hint(fmt::format_string<Args...> format, Args&&... args) const {
    Error copy = *this;
    copy.hint_ = fmt::format(format, std::forward<Args>(args)...);
    return copy;
  }

  // A copy that reads "context: message".
  [[nodiscard]] Error within(std::string_view context) const {
    return Error(kind_, "{}: {}", context, what()).with_hint("{}", hint_);
  }

  [[nodiscard]] ErrorKind kind() const { return kind_; }
  [[nodiscard]] const std::string& hint() const { return hint_; }

private:
  ErrorKind kind_;
  std::string hint_;
};

// Runs `work`, and turns any other exception, such as a failed allocation, into an Error.
template <typename Work>
auto as_error(const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(ErrorKind::failed, "tonnage ran out of memory");
  } catch (const std::exception& exception) {
    throw Error(ErrorKind::failed, "{}", exception.what());
  }
}

// `what` is a clause such as "the store has format 3".
inline Error needs_upgrade(std::string_view what) {
  return Error(ErrorKind::unsupported, "{}, which tonnage {} does not support", what, TONNAGE_VERSION)
      .with_hint("upgrade tonnage");
}

// For work whose failure costs bytes or tidiness, never correctness.
template <typename Work>
void best_effort(const Work& work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

// Unwinds the program after SIGINT, SIGTERM or SIGHUP. Not an Error, so that code which tolerates a
// failure cannot swallow it.
struct Interrupted {
  int signal;
};

}  // namespace tonnage
