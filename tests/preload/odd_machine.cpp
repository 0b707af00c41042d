// Preloaded into the real binary, this makes the machine odd in the ways that these variables ask for:
//
//   ODD_CLOCK_DAYS       the clock is that many days ahead, or behind
//   ODD_ARCHITECTURE     what uname() says that the machine is
//   ODD_MOST_THREADS     no more threads can be started, as under a container's limit on processes
//   ODD_FULL_AT_CLOSE    closing a written file whose path holds this text fails, as on NFS past a quota
//   ODD_LOCAL_FLOCK      flock() excludes nobody, as on NFS where it stays on its own machine
//   ODD_REFLINKS         cloning a file works, by copying it, and each clone adds a line to the file of this
//   name ODD_CACHED_ABSENCE   that path seems absent until its directory is opened, as in an NFS client's
//   cache
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <string>

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace {

template <typename Function>
Function* real(Function& /*stand_in*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

int fail_with(int code) {
  errno = code;
  return -1;
}

bool is_written_file_with(int descriptor, const char* text) {
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return (::fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY &&
         ::readlink(link.c_str(), path.data(), path.size() - 1) > 0 &&
         std::strstr(path.data(), text) != nullptr;
}

bool seems_absent(std::string_view opened) {
  static std::atomic<bool> refreshed = false;
  const char* cached = std::getenv("ODD_CACHED_ABSENCE");
  if (cached == nullptr || refreshed) return false;
  const std::string_view absent = cached;
  if (opened == absent.substr(0, absent.rfind('/'))) refreshed = true;
  return opened.starts_with(absent);
}

}  // namespace

// The C library's own names for the parameters are reserved.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const int result = real(clock_gettime, "clock_gettime")(clock, time);
  const char* days = std::getenv("ODD_CLOCK_DAYS");
  if (days != nullptr && clock == CLOCK_REALTIME) time->tv_sec += std::atol(days) * 86400;
  return result;
}

int uname(utsname* names) noexcept {
  const int result = real(uname, "uname")(names);
  if (const char* architecture = std::getenv("ODD_ARCHITECTURE"))
    std::strncpy(names->machine, architecture, sizeof names->machine - 1);
  return result;
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                   void* argument) noexcept {
  static std::atomic<long> started = 0;
  const char* most = std::getenv("ODD_MOST_THREADS");
  if (most != nullptr && ++started > std::atol(most)) return EAGAIN;
  return real(pthread_create, "pthread_create")(thread, attributes, body, argument);
}

int close(int descriptor) {
  const char* text = std::getenv("ODD_FULL_AT_CLOSE");
  const bool fails = text != nullptr && is_written_file_with(descriptor, text);
  const int result = real(close, "close")(descriptor);
  return fails ? fail_with(EDQUOT) : result;
}

int ioctl(int descriptor, unsigned long request, ...) {
  std::va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  const char* log = std::getenv("ODD_REFLINKS");
  if (request != FICLONE || log == nullptr) return real(ioctl, "ioctl")(descriptor, request, argument);
  std::ofstream(log, std::ios::app) << "cloned\n";
  const auto source = static_cast<int>(reinterpret_cast<std::intptr_t>(argument));
  return ::sendfile(descriptor, source, nullptr, INT32_MAX / 2) < 0 ? -1 : 0;
}

int flock(int descriptor, int operation) noexcept {
  return std::getenv("ODD_LOCAL_FLOCK") != nullptr ? 0 : real(flock, "flock")(descriptor, operation);
}

int openat(int directory, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = (flags & O_CREAT) != 0 ? va_arg(rest, int) : 0;
  va_end(rest);
  return seems_absent(path) ? fail_with(ENOENT) : real(openat, "openat")(directory, path, flags, mode);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = (flags & O_CREAT) != 0 ? va_arg(rest, int) : 0;
  va_end(rest);
  return seems_absent(path) ? fail_with(ENOENT) : real(open, "open")(path, flags, mode);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
