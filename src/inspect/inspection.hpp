// What a subject holds, and what that takes in a store. The members' names are those of the JSON output.
#pragma once

#include "formats/composition.hpp"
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

struct InspectedTensor : Sizes {
  std::string name;
  std::string place;  // where a graph uses it, if the file tells
  std::string dtype;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::uint64_t offset = 0;
  std::string type;  // as describe_type() gives it
};
TONNAGE_JSON_FIELDS(InspectedTensor, name, place, dtype, shape, strides, offset, TONNAGE_SIZES)

struct InspectedOperator {
  std::string name;
  std::string delegate;  // empty outside any
  std::uint64_t count = 0;
};
TONNAGE_JSON_FIELDS(InspectedOperator, name, delegate, count)

struct InspectedDelegate {
  std::string name;
  std::uint64_t calls = 0;
};
TONNAGE_JSON_FIELDS(InspectedDelegate, name, calls)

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
  std::vector<InspectedOperator> operators;
  std::vector<InspectedDelegate> delegates;
};
TONNAGE_JSON_FIELDS(Inspection, subject, is_stored, TONNAGE_SIZES, files, operators, delegates, shared_with)

Inspection describe(Subject& subject, const Sharing& sharing);

// Replaces each part of a tensor's name that may change from export to export with "#": a SHA-256, a
// position, or the serial number that LiteRT's converter gives to a constant.
std::string stem_of(std::string name);

// Returns what people should read for a tensor: its place if its name does not last, and otherwise its name
// with each SHA-256 shortened.
std::string brief_name(std::string name, const std::string& place = "");

// "f32 [64, 3]", or "blob".
std::string describe_type(const formats::Tensor& tensor);

}  // namespace tonnage::inspect
