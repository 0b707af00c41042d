// safetensors: the size of a JSON table, the table, and the data.
#include "base/text.hpp"
#include "formats/readers.hpp"

namespace tonnage::formats {

void for_each_safetensor(Input& input, std::uint64_t start, const std::function<void(Tensor)>& visit) {
  const auto table_size = input.number<std::uint64_t>(start);
  const nlohmann::json entries =
      parse_json_table(input.read(start + sizeof table_size, table_size, max_json_table_size));
  const std::uint64_t data_offset = start + sizeof table_size + table_size;
  for (const auto& [name, entry] : entries.items()) {
    if (name == "__metadata__") continue;
    const std::uint64_t begin = whole_number(entry.at("data_offsets").at(0));
    const std::uint64_t end = whole_number(entry.at("data_offsets").at(1));
    if (end < begin) throw Malformed("its tensor {} ends before it begins", quote(name));
    Tensor tensor{name, to_lower(entry.at("dtype").get<std::string>()), {}, data_offset + begin, end - begin};
    for (const nlohmann::json& dimension : entry.at("shape")) tensor.shape.push_back(whole_number(dimension));
    visit(std::move(tensor));
  }
}

void read_safetensors(Input& input, TableBuilder& table) {
  for_each_safetensor(input, 0, [&](Tensor tensor) { table.add(std::move(tensor)); });
}

}  // namespace tonnage::formats
