// Little-endian fields of stored binary data.
#pragma once

#include <string>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace tonnage {

class BinaryWriter {
public:
  template <typename Integer>
  void number(Integer value) {
    bytes({reinterpret_cast<const std::uint8_t*>(&value), sizeof value});
  }

  void bytes(Bytes data) { written_.append(text_of(data)); }

  // Writes the length, then the text.
  void text(std::string_view value) {
    number(static_cast<std::uint32_t>(value.size()));
    written_.append(value);
  }

  [[nodiscard]] const std::string& written() const { return written_; }

private:
  std::string written_;
};

// Reads untrusted data: running past the end throws ErrorKind::damaged.
class BinaryReader {
public:
  explicit BinaryReader(Bytes data) : rest_(data) {}

  template <typename Integer>
  Integer number() {
    return load_unaligned<Integer>(bytes(sizeof(Integer)).data());
  }

  Bytes bytes(std::size_t size) {
    if (size > rest_.size()) throw Error(ErrorKind::damaged, "the data ends early");
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  std::string_view text() { return text_of(bytes(number<std::uint32_t>())); }

  [[nodiscard]] Bytes rest() const { return rest_; }

private:
  Bytes rest_;
};

}  // namespace tonnage
