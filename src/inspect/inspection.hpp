// What a subject holds, and what that takes in a store. The members' names are those of the JSON output.
#pragma once

#include "inspect/sharing.hpp"

namespace tonnage::inspect {

struct Sizes {
  std::uint64_t bytes = 0;
  std::uint64_t stored_bytes = 0;  // compressed; a chunk that recurs counts only where it first occurs
  std::uint64_t shared_bytes = 0;  // of `bytes`, in chunks that another version uses

  Sizes& operator+=(const Sizes& more) {
    bytes += more.bytes;
    stored_bytes += more.stored_bytes;
    shared_bytes += more.shared_bytes;
    return *this;
  }
};
#define TONNAGE_SIZES bytes, stored_bytes, shared_bytes

struct InspectedTensor : Sizes, formats::Tensor {};
TONNAGE_JSON_FIELDS(InspectedTensor, name, dtype, shape, strides, offset, TONNAGE_SIZES)

struct InspectedFile : Sizes {
  std::string path;
  std::string format;
  std::string problem;
  std::uint64_t chunks = 0;
  std::uint64_t zero_bytes = 0;
  std::vector<InspectedTensor> tensors;
};
TONNAGE_JSON_FIELDS(InspectedFile, path, format, problem, TONNAGE_SIZES, chunks, zero_bytes, tensors)

struct Inspection : Sizes {
  std::string subject;
  bool is_stored = false;
  std::vector<InspectedFile> files;
  std::vector<Sharer> shared_with;
};
TONNAGE_JSON_FIELDS(Inspection, subject, is_stored, TONNAGE_SIZES, files, shared_with)

Inspection describe(Subject& subject, const Sharing& sharing);

// Shortens each SHA-256 in a name, for people to read.
std::string brief_name(std::string name);

// "f32 [64, 3]", or "blob".
std::string describe_type(const formats::Tensor& tensor);

}  // namespace tonnage::inspect
