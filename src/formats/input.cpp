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
  constexpr std::uint64_t page_size = 8 * kib;
  if (into.size() > page_size) return fill_directly(offset, into);
  while (!into.empty()) {
    const std::uint64_t start = offset - offset % page_size;
    Page& page = pages_[start / page_size % pages_.size()];
    if (page.bytes.empty() || page.offset != start) {
      std::string bytes(std::min(page_size, size() - start), '\0');
      fill_directly(start, mutable_bytes_of(bytes));
      page = {start, std::move(bytes)};
    }
    const std::size_t count = std::min(into.size(), start + page_size - offset);
    std::memcpy(into.data(), &page.bytes[offset - start], count);
    offset += count;
    into = into.subspan(count);
  }
}

void FileInput::fill_directly(std::uint64_t offset, MutableBytes into) const {
  if (file_.read_at(offset, into) != into.size())
    throw Error(ErrorKind::failed, "a file shrank while it was being read");
}

}  // namespace tonnage::formats
