#include "formats/input.hpp"

namespace tonnage::formats {

void Input::require(std::uint64_t offset, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) throw Malformed("it ends early");
}

void Input::read_into(std::uint64_t offset, MutableBytes into) {
  require(offset, into.size());
  if (!into.empty()) fill(offset, into);
}

std::string Input::read(std::uint64_t offset, std::uint64_t size, std::uint64_t limit) {
  require(offset, size);
  if (size > limit) throw Malformed("a part of its table is over the limit of {}", format_size(limit));
  std::string bytes(size, '\0');
  read_into(offset, mutable_bytes_of(bytes));
  return bytes;
}

void FileInput::fill(std::uint64_t offset, MutableBytes into) {
  constexpr std::uint64_t window_size = 16 * kib;
  if (into.size() > window_size) return fill_directly(offset, into);
  if (offset < window_offset_ || offset + into.size() > window_offset_ + window_.size()) {
    window_offset_ = offset;
    window_.resize(std::min(window_size, size() - offset));
    fill_directly(offset, mutable_bytes_of(window_));
  }
  std::memcpy(into.data(), &window_[offset - window_offset_], into.size());
}

void FileInput::fill_directly(std::uint64_t offset, MutableBytes into) const {
  if (file_.read_at(offset, into) != into.size())
    throw Error(ErrorKind::failed, "a file shrank while it was being read");
}

}  // namespace tonnage::formats
