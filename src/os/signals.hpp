// Turns SIGINT, SIGTERM and SIGHUP into an orderly unwinding. Safe to call from many threads.
#pragma once

#include <string>

#include "base/units.hpp"

namespace tonnage::os {

// Call once, before any thread starts. Also turns SIGPIPE and SIGXFSZ into ordinary write errors.
void watch_signals();

// Returns the signal that asked the program to stop, or 0.
int interruption();

// Throws Interrupted after such a signal. Every long loop calls this.
void check_interruption();

// Throws Interrupted as soon as a signal arrives.
void sleep_for(Seconds duration);

// While a ShutdownGrace exists, check_interruption lets this thread work on after a signal, to record what
// happened. The grace ends 6 s after the signal, because GitHub kills a cancelled step at 7.5 s.
class ShutdownGrace {
public:
  ShutdownGrace();
  ~ShutdownGrace();
  ShutdownGrace(const ShutdownGrace&) = delete;
  ShutdownGrace& operator=(const ShutdownGrace&) = delete;
};

// Returns a name such as "SIGSEGV".
std::string signal_name(int signal);

}  // namespace tonnage::os
