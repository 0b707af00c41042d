// The bytes of a file that is being parsed, wherever they are.
#pragma once

#include <array>
#include <string>

#include <fmt/core.h>

#include "os/file.hpp"

namespace tonnage::formats {

// Thrown when a file breaks its format's rules. It is not an Error, which would mean a failure to read.
struct Malformed {
  template <typename... Args>
  explicit Malformed(fmt::format_string<Args...> format, Args&&... args)
      : reason(fmt::format(format, std::forward<Args>(args)...)) {}

  std::string reason;
};

// An Input is for one thread. Parsers ask only for the bytes that they need, which may have to be downloaded.
class Input {
public:
  explicit Input(std::uint64_t size) : size_(size) {}
  virtual ~Input() = default;

  [[nodiscard]] std::uint64_t size() const { return size_; }

  // Each throws Malformed for bytes past the end, and `read` also for more than `limit`.
  void require(std::uint64_t offset, std::uint64_t size) const;
  void read_into(std::uint64_t offset, MutableBytes into);
  std::string read(std::uint64_t offset, std::uint64_t size, std::uint64_t limit = 64 * mib);

  template <typename Integer>
  Integer number(std::uint64_t offset) {
    Integer value;
    read_into(offset, {reinterpret_cast<std::uint8_t*>(&value), sizeof value});
    return value;
  }

private:
  // The bytes are inside the file, and there is at least one.
  virtual void fill(std::uint64_t offset, MutableBytes into) = 0;

  std::uint64_t size_;
};

class FileInput final : public Input {
public:
  FileInput(const os::Path& path, std::uint64_t size) : Input(size), file_(os::File::open(path)) {}

private:
  void fill(std::uint64_t offset, MutableBytes into) override;
  void fill_directly(std::uint64_t offset, MutableBytes into) const;

  // A FlatBuffer's parts refer back and forth, so several pages are kept.
  struct Page {
    std::uint64_t offset = 0;
    std::string bytes;
  };

  os::File file_;
  std::array<Page, 61> pages_;
};

class StringInput final : public Input {
public:
  explicit StringInput(std::string bytes) : Input(bytes.size()), bytes_(std::move(bytes)) {}

private:
  void fill(std::uint64_t offset, MutableBytes into) override {
    std::memcpy(into.data(), &bytes_[offset], into.size());
  }

  std::string bytes_;
};

}  // namespace tonnage::formats
