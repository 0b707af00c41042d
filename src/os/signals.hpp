// Turns SIGINT, SIGTERM and SIGHUP into an orderly unwinding. Safe to call from many threads.
#pragma once

#include <string>

#include "base/units.hpp"

namespace tonnage::os {

// Call once, before any thread starts. Also turns SIGPIPE and SIGXFSZ into ordinary write errors.
void watch_signals();

// The signal that asked the program to stop, or 0.
int interruption();

// Throws Interrupted after such a signal. Every long loop calls this.
void check_interruption();

// Throws Interrupted as soon as a signal arrives.
void sleep_for(Seconds duration);

// While one lives, this thread may work on after a signal, to say what happened. That ends 6 s after the
// signal, because GitHub kills a cancelled step's process at 7.5 s.
class ShutdownGrace {
public:
  ShutdownGrace();
  ~ShutdownGrace();
  ShutdownGrace(const ShutdownGrace&) = delete;
  ShutdownGrace& operator=(const ShutdownGrace&) = delete;
};

// "SIGSEGV" for 11.
std::string signal_name(int signal);

}  // namespace tonnage::os
