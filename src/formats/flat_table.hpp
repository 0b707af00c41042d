// A FlatBuffers table, read by field number and verified as it is read. Internal to this folder.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include "formats/input.hpp"

namespace tonnage::formats {

// An absent table is one whose fields are all absent, and an absent field is zero or empty. Every
// member throws Malformed.
class FlatTable {
public:
  // `verifier` is over `buffer`, and both outlive every table.
  static FlatTable root(Bytes buffer, flatbuffers::Verifier& verifier) {
    const auto offset = verifier.VerifyOffset(0);
    require(offset != 0);
    return {reinterpret_cast<const flatbuffers::Table*>(&buffer[offset]), verifier};
  }

  explicit operator bool() const { return table_ != nullptr; }

  template <typename Number>
  [[nodiscard]] Number number(int field) const {
    if (table_ == nullptr) return 0;
    require(table_->VerifyField<Number>(*verifier_, slot(field), sizeof(Number)));
    return table_->GetField<Number>(slot(field), 0);
  }

  [[nodiscard]] std::string_view text(int field) const { return text_of(bytes(field)); }

  [[nodiscard]] Bytes bytes(int field) const {
    const auto* found = vector<std::uint8_t>(field);
    return found == nullptr ? Bytes() : Bytes(found->data(), found->size());
  }

  // Of a vector of numbers or tables.
  [[nodiscard]] std::size_t count(int field) const { return bytes(field).size(); }

  template <typename Number>
  [[nodiscard]] Number number_at(int field, std::uint64_t index) const {
    require(index < count(field));
    return load_unaligned<Number>(vector<Number>(field)->Data() + index * sizeof(Number));
  }

  [[nodiscard]] FlatTable child(int field) const { return {pointer<flatbuffers::Table>(field), *verifier_}; }

  [[nodiscard]] FlatTable child_at(int field, std::uint64_t index) const {
    require(index < count(field));
    return {vector<flatbuffers::Offset<flatbuffers::Table>>(field)->Get(index), *verifier_};
  }

private:
  FlatTable(const flatbuffers::Table* table, flatbuffers::Verifier& verifier)
      : table_(table), verifier_(&verifier) {
    require(table == nullptr || (table->VerifyTableStart(verifier) && verifier.EndTable()));
  }

  static void require(bool verified) {
    if (!verified) throw Malformed("its FlatBuffer is broken");
  }

  static flatbuffers::voffset_t slot(int field) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }

  template <typename Target>
  [[nodiscard]] const Target* pointer(int field) const {
    if (table_ == nullptr) return nullptr;
    require(table_->VerifyOffset(*verifier_, slot(field)));
    return table_->GetPointer<const Target*>(slot(field));
  }

  template <typename Element>
  [[nodiscard]] const flatbuffers::Vector<Element>* vector(int field) const {
    const auto* found = pointer<flatbuffers::Vector<Element>>(field);
    require(verifier_->VerifyVector(found));
    return found;
  }

  const flatbuffers::Table* table_;
  flatbuffers::Verifier* verifier_;
};

}  // namespace tonnage::formats
