#include "store/format/document.hpp"

#include "chunk/digest.hpp"
#include "os/file.hpp"

namespace tonnage::store {
namespace {

std::string checksum_line(std::string_view fields) {
  return fmt::format("\n{}\n", chunk::digest_of(bytes_of(fields)).hex());
}

}  // namespace

std::string encode_document(const Json& fields, std::string_view body) {
  std::string text = dump(fields);
  text += checksum_line(text);
  return text.append(body);
}

DecodedDocument decode_document(std::string_view text) {
  const std::string_view fields = text.substr(0, text.find('\n'));
  const std::string checksum = checksum_line(fields);
  if (!text.substr(fields.size()).starts_with(checksum))
    throw Error(ErrorKind::damaged, "its checksum is wrong");
  // Copying a value recurses, so a crafted one could otherwise overflow the stack.
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > 16) throw Error(ErrorKind::damaged, "it is nested too deeply");
    return true;
  };
  return {Json::parse(fields, limit_depth), text.substr(fields.size() + checksum.size())};
}

void keep_unknown_fields(const Json& stored, const Json& understood, Json& changed) {
  if (stored == understood || stored.type() != understood.type() || stored.type() != changed.type()) return;
  if (stored.is_object()) {
    for (const auto& [name, value] : stored.items()) {
      if (!understood.contains(name)) changed[name] = value;
      if (understood.contains(name) && changed.contains(name))
        keep_unknown_fields(value, understood[name], changed[name]);
    }
  }
  for (std::size_t i = 0; stored.is_array() && i < std::min(stored.size(), understood.size()); ++i) {
    const auto is_same_item = [&](const Json& item) {
      return item.is_object() && !item.empty() && item.front() == understood[i].front();
    };
    if (const auto item = std::find_if(changed.begin(), changed.end(), is_same_item); item != changed.end())
      keep_unknown_fields(stored[i], understood[i], *item);
  }
}

void write_document(const Store& store, const Key& key, const Json& fields, backend::Durability durability) {
  store.backend().put(key, bytes_of(encode_document(fields)), durability);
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

void relist_until_consistent(const std::function<bool()>& visit) {
  constexpr int attempts = 6;
  for (int attempt = 0; attempt < attempts && !visit(); ++attempt) {
  }
}

}  // namespace tonnage::store
