#include "formats/flat_buffer.hpp"

namespace tonnage::formats {
namespace {

using flatbuffers::soffset_t;
using flatbuffers::uoffset_t;
using flatbuffers::voffset_t;

void require_sound(bool is_sound) {
  if (!is_sound) throw Malformed("its FlatBuffer is broken");
}

}  // namespace

FlatBuffer::FlatBuffer(Input& input) : input_(input), steps_left_(std::min(input.size(), 16 * mib)) {}

FlatTable FlatBuffer::root() {
  return {*this, follow(0)};
}

void FlatBuffer::spend(std::uint64_t steps) {
  if (steps > steps_left_) throw Malformed("its FlatBuffer has too many parts");
  steps_left_ -= steps;
}

void FlatBuffer::require_inside(std::uint64_t position, std::uint64_t size) const {
  require_sound(position <= input_.size() && size <= input_.size() - position);
}

std::uint64_t FlatBuffer::follow(std::uint64_t position) {
  const auto distance = number<uoffset_t>(position);
  require_sound(distance != 0);
  return position + distance;
}

FlatTable::FlatTable(FlatBuffer& buffer, std::uint64_t position) : buffer_(&buffer), position_(position) {
  if (position == 0) return;
  buffer.spend(1);
  vtable_ = position - buffer.number<soffset_t>(position);
  vtable_size_ = buffer.number<voffset_t>(vtable_);
  buffer.require_inside(vtable_, vtable_size_);
}

std::uint64_t FlatTable::find(int field) const {
  // A vtable starts with its own size and the table's.
  const std::uint64_t slot = (2 + field) * sizeof(voffset_t);
  const voffset_t distance = slot < vtable_size_ ? buffer_->number<voffset_t>(vtable_ + slot) : 0;
  return distance == 0 ? 0 : position_ + distance;
}

FlatTable::Vector FlatTable::vector(int field, std::uint64_t element_size) const {
  const std::uint64_t position = find(field);
  if (position == 0) return {};
  const std::uint64_t start = buffer_->follow(position);
  const Vector found{start + sizeof(uoffset_t), buffer_->number<uoffset_t>(start)};
  buffer_->require_inside(found.offset, found.count * element_size);
  return found;
}

std::uint64_t FlatTable::element(int field, std::uint64_t index, std::uint64_t size) const {
  const Vector found = vector(field, size);
  require_sound(index < found.count);
  return found.offset + index * size;
}

std::string FlatTable::text(int field, std::uint64_t most) const {
  const Vector found = vector(field);
  const std::uint64_t size = std::min(found.count, most);
  buffer_->spend(size / 64);
  return buffer_->input_.read(found.offset, size);
}

FlatTable FlatTable::child(int field) const {
  const std::uint64_t position = find(field);
  return {*buffer_, position == 0 ? 0 : buffer_->follow(position)};
}

std::uint64_t FlatTable::position_of_child(int field, std::uint64_t index) const {
  return buffer_->follow(element(field, index, sizeof(uoffset_t)));
}

FlatTable FlatTable::child_at(int field, std::uint64_t index) const {
  return {*buffer_, position_of_child(field, index)};
}

Tensor flat_array(const FlatTable& table, int field, std::string dtype, std::uint64_t element_size,
                  std::uint64_t buffer_offset) {
  const auto [offset, count] = table.vector(field, element_size);
  return {
      "", std::move(dtype), {static_cast<std::int64_t>(count)}, buffer_offset + offset, count * element_size};
}

}  // namespace tonnage::formats
