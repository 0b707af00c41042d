// FlatBuffers, read by field number and checked as they are read. The library's own verifier needs the whole
// buffer in memory, and a .tflite has its weights inside. Internal to this folder.
#pragma once

#include <flatbuffers/base.h>

#include "formats/readers.hpp"

namespace tonnage::formats {

class FlatTable;

// The FlatBuffer at the start of an input. It must outlive its tables, and is for one thread.
class FlatBuffer {
public:
  explicit FlatBuffer(Input& input);
  FlatBuffer(const FlatBuffer&) = delete;
  FlatBuffer& operator=(const FlatBuffer&) = delete;

  [[nodiscard]] FlatTable root();

private:
  friend class FlatTable;

  // Shared tables let a small buffer stand for any amount of work, so the work is limited.
  void spend(std::uint64_t steps);
  void require_inside(std::uint64_t position, std::uint64_t size) const;
  std::uint64_t follow(std::uint64_t position);

  template <typename Number>
  Number number(std::uint64_t position) {
    require_inside(position, sizeof(Number));
    return input_.number<Number>(position);
  }

  Input& input_;
  std::uint64_t steps_left_;
};

// An absent table has only absent fields, and an absent field is zero or empty. Every member throws
// Malformed.
class FlatTable {
public:
  // Where a vector's elements are in the buffer.
  struct Vector {
    std::uint64_t offset = 0;
    std::uint64_t count = 0;
  };

  explicit operator bool() const { return position_ != 0; }

  template <typename Number>
  [[nodiscard]] Number number(int field) const {
    const std::uint64_t position = find(field);
    return position == 0 ? Number() : buffer_->number<Number>(position);
  }

  // Reads none of the elements.
  [[nodiscard]] Vector vector(int field, std::uint64_t element_size = 1) const;
  [[nodiscard]] std::uint64_t count(int field) const { return vector(field).count; }

  // Returns at most the first `most` bytes.
  [[nodiscard]] std::string text(int field, std::uint64_t most = max_label_size) const;

  template <typename Number>
  [[nodiscard]] Number number_at(int field, std::uint64_t index) const {
    return buffer_->number<Number>(element(field, index, sizeof(Number)));
  }

  // Returns up to one number more than max_rank, so that a check of the rank still fails.
  template <typename Number>
  [[nodiscard]] std::vector<std::int64_t> dimensions(int field) const {
    std::vector<std::int64_t> numbers(std::min<std::uint64_t>(count(field), max_rank + 1));
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = number_at<Number>(field, i);
    return numbers;
  }

  [[nodiscard]] FlatTable child(int field) const;
  [[nodiscard]] FlatTable child_at(int field, std::uint64_t index) const;

  // Returns where child_at() would read, so that a caller can visit tables in the file's order.
  [[nodiscard]] std::uint64_t position_of_child(int field, std::uint64_t index) const;

private:
  friend class FlatBuffer;

  FlatTable(FlatBuffer& buffer, std::uint64_t position);

  // Returns the field's position, or 0 if it is absent.
  [[nodiscard]] std::uint64_t find(int field) const;
  [[nodiscard]] std::uint64_t element(int field, std::uint64_t index, std::uint64_t size) const;

  FlatBuffer* buffer_;
  std::uint64_t position_;
  std::uint64_t vtable_ = 0;
  flatbuffers::voffset_t vtable_size_ = 0;
};

// Describes a vector of numbers as a tensor. `buffer_offset` is where the FlatBuffer starts in its file.
Tensor flat_array(const FlatTable& table, int field, std::string dtype, std::uint64_t element_size,
                  std::uint64_t buffer_offset = 0);

}  // namespace tonnage::formats
