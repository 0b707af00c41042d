// A store in which every key holds the same bytes: the way to the documents whose types are private.
#pragma once

#include "backend/backend.hpp"
#include "chunk/digest.hpp"
#include "store/format/store.hpp"
#include "subject.hpp"

namespace tonnage::fuzz {

// Only get() finds anything, and writes are dropped.
class OneObjectBackend final : public backend::Backend {
public:
  using Key = backend::Key;

  OneObjectBackend(std::string marker, std::string object)
      : marker_(std::move(marker)), object_(std::move(object)) {}

  std::optional<backend::Object> get(const Key& key) override {
    return backend::Object{key == store::keys::format_marker ? marker_ : object_};
  }

  std::optional<backend::ObjectInfo> stat(const Key&) override { return {}; }
  bool read(const Key&, backend::Range, const Sink&) override { return false; }
  backend::Delivery put(const Key&, Bytes, backend::Durability) override { return {}; }
  backend::ConditionalPut put_if(const Key&, Bytes, const std::optional<backend::Version>&) override {
    return {};
  }
  std::unique_ptr<backend::Upload> begin_upload(const Key&, std::uint64_t) override { return {}; }
  void list(const std::string&, const Visitor&, std::size_t) override {}
  void remove(const Key&) override {}
  backend::CredentialSource credential_source() override { return {}; }
  [[nodiscard]] backend::Capabilities capabilities() const override { return {}; }
  [[nodiscard]] backend::Traffic traffic() const override { return {}; }

private:
  std::string marker_;
  std::string object_;
};

inline constexpr const char* valid_marker = R"({"format_version":2,"heads":true})";

inline store::Store store_holding(const std::string& marker, const std::string& object) {
  return {std::make_shared<OneObjectBackend>(marker, object), "the input", std::string(store::main_scope)};
}

// Unlike store::seal, this takes a first line that is not JSON.
inline std::string with_checksum(std::string_view input) {
  const auto [fields, body] = split_first_line(input);
  return fmt::format("{}\n{}\n{}", fields, chunk::digest_of(bytes_of(fields)).hex(), body);
}

}  // namespace tonnage::fuzz
