#include "store/format/document.hpp"

#include "chunk/digest.hpp"
#include "os/file.hpp"

namespace tonnage::store {
namespace {

std::string checksum_line(std::string_view fields) {
  return fmt::format("\n{}\n", chunk::digest_of(bytes_of(fields)).hex());
}

}  // namespace

std::string seal(const Json& fields, std::string_view body) {
  std::string text = dump(fields);
  text += checksum_line(text);
  return text.append(body);
}

std::optional<std::string_view> intact_fields(std::string_view text) {
  const std::string_view fields = text.substr(0, text.find('\n'));
  if (!text.substr(fields.size()).starts_with(checksum_line(fields))) return std::nullopt;
  return fields;
}

Unsealed unseal(std::string_view text) {
  const auto fields = intact_fields(text);
  if (!fields) throw Error(ErrorKind::damaged, "its checksum is wrong");
  // Copying a value recurses, so a crafted one could otherwise overflow the stack.
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > 16) throw Error(ErrorKind::damaged, "it is nested too deeply");
    return true;
  };
  return {Json::parse(*fields, limit_depth), text.substr(text.find('\n', fields->size() + 1) + 1)};
}

void write_document(const Store& store, const Key& key, const Json& fields, backend::Durability durability) {
  store.backend().put(key, bytes_of(seal(fields)), durability);
}

std::vector<Key> list_keys(const Store& store, const std::string& prefix, std::size_t most) {
  std::vector<Key> listed;
  const auto collect = [&](const backend::ObjectInfo& object) {
    // File managers leave files such as .DS_Store in a directory store.
    if (!os::Path(object.key).filename().native().starts_with('.')) listed.push_back(object.key);
    return listed.size() < most;
  };
  store.backend().list(prefix, collect, std::min<std::size_t>(most, 1000));
  return listed;
}

void with_relisting(const std::function<bool()>& visit) {
  constexpr int attempts = 6;
  for (int attempt = 0; attempt < attempts && !visit(); ++attempt) {
  }
}

}  // namespace tonnage::store
