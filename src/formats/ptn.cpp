// ExecuTorch's .ptn: an uncompressed zip of a program, a safetensors file, and other names for its tensors.
#include <re2/re2.h>

#include "base/text.hpp"
#include "formats/flat_buffer.hpp"
#include "formats/zip_archive.hpp"

namespace tonnage::formats {
namespace {

// The field numbers of each table in the program.
namespace native {
enum Program { methods = 1 };
enum Method { graph = 1, constants };
enum Graph { nodes };
enum Node { node_kind = 1, target, arguments };
enum NamedArgument { argument = 1 };
enum Union { kind, value };
enum GraphArgument { subgraph = 1 };
enum Constant { key = 1, meta };
enum Meta { sizes = 1, quantization = 3 };
enum Dimension { largest = 1 };
enum AffineGroup { scales_key, lowest = 2, highest, group_size, zero_points_key };
}  // namespace native

using PackagedTensors = std::map<std::string, Tensor>;

// "torch.ops.aten.add.Tensor" becomes "aten::add.Tensor", as a .pte has it.
std::string native_operator_name(std::string target) {
  constexpr std::string_view prefix = "torch.ops.";
  if (!target.starts_with(prefix)) return target;
  target.erase(0, prefix.size());
  if (const std::size_t dot = target.find('.'); dot != std::string::npos) target.replace(dot, 1, "::");
  return target;
}

void count_native_operators(const FlatTable& graph, TableBuilder& table, int depth = 0) {
  constexpr std::uint8_t call_kind = 0;
  constexpr std::uint8_t graph_kind = 13;
  if (depth > 32) throw Malformed("its graphs are nested too deeply");
  for (std::uint64_t i = 0; i < graph.count(native::nodes); ++i) {
    const FlatTable node = graph.child_at(native::nodes, i);
    if (node.number<std::uint8_t>(native::node_kind) != call_kind) continue;
    table.count_operator("", native_operator_name(node.text(native::target)));
    for (std::uint64_t j = 0; j < node.count(native::arguments); ++j) {
      const FlatTable argument = node.child_at(native::arguments, j).child(native::argument);
      if (argument.number<std::uint8_t>(native::kind) == graph_kind)
        count_native_operators(argument.child(native::value).child(native::subgraph), table, depth + 1);
    }
  }
}

// The safetensors file has a quantised constant as bytes. The program has its shape and names its scales.
void describe_native_constant(const FlatTable& constant, PackagedTensors& tensors) {
  constexpr std::uint8_t affine_kind = 1;
  const FlatTable meta = constant.child(native::meta);
  const FlatTable scheme = meta.child(native::quantization);
  const auto found = tensors.find(constant.text(native::key, max_name_size));
  if (!scheme || found == tensors.end()) return;
  Tensor& tensor = found->second;
  tensor.coding = Coding::unknown;
  if (scheme.number<std::uint8_t>(native::kind) != affine_kind) return;
  const FlatTable affine = scheme.child(native::value);
  const std::int64_t lowest = affine.number<std::int32_t>(native::lowest);
  const std::int64_t levels = affine.number<std::int32_t>(native::highest) - lowest + 1;
  const bool has_4_bits = levels > 8 && levels <= 16;
  const auto scales = tensors.find(affine.text(native::scales_key, max_name_size));
  const std::string zero_points = affine.text(native::zero_points_key, max_name_size);
  const std::uint64_t rank = meta.count(native::sizes);
  if ((!has_4_bits && (levels <= 128 || levels > 256)) || std::abs(lowest) > 256 || scales == tensors.end() ||
      (!zero_points.empty() && !tensors.contains(zero_points)) || rank == 0 || rank > max_rank)
    return;
  tensor.shape.resize(rank);
  for (std::uint64_t i = 0; i < rank; ++i)
    tensor.shape[i] = meta.child_at(native::sizes, i).number<std::int64_t>(native::largest);
  Quantization quantization{.axis = std::ssize(tensor.shape) - 1,
                            .group_size = affine.number<std::int32_t>(native::group_size)};
  if (quantization.group_size == 0) quantization.group_size = tensor.shape.back();
  quantization.scales.array = scales->second;
  if (!zero_points.empty()) quantization.zero_points.array = tensors.at(zero_points);
  // A parameter that is itself quantised is unreadable, and must not start a chain of them.
  for (std::optional<Tensor>* array : {&quantization.scales.array, &quantization.zero_points.array}) {
    if (*array && (*array)->quantization) return;
  }
  tensor.dtype = fmt::format("{}{}", lowest < 0 ? 'i' : 'u', has_4_bits ? 4 : 8);
  // PyTorch splits a quantised parameter into parts, and gives the first one, with the integers, this name.
  static const RE2 first_part(R"((.*)parametrizations\.([^.]+)\.original0)", RE2::Latin1);
  RE2::Extract(tensor.name, first_part, R"(\1\2)", &tensor.float_name);
  tensor.coding = Coding::biased;
  tensor.bias = static_cast<std::int32_t>(-lowest);
  tensor.quantization = std::make_shared<Quantization>(std::move(quantization));
}

void read_native_program(std::string contents, PackagedTensors& tensors, TableBuilder& table) {
  StringInput bytes(std::move(contents));
  if (bytes.read(4, 4) != "NPTG") throw Malformed("it is of an unknown version");
  FlatBuffer buffer(bytes);
  const FlatTable program = buffer.root();
  for (std::uint64_t i = 0; i < program.count(native::methods); ++i) {
    const FlatTable method = program.child_at(native::methods, i);
    for (std::uint64_t j = 0; j < method.count(native::constants); ++j)
      describe_native_constant(method.child_at(native::constants, j), tensors);
    count_native_operators(method.child(native::graph), table);
  }
}

void read_packaged_tensors(Input& input, const ZipArchive::Member& member, PackagedTensors& tensors) {
  if (member.is_compressed) throw Malformed("its tensors are compressed");
  for_each_safetensor(input, member.offset, [&](const Tensor& tensor) {
    if (tensor.end() > member.offset + member.size)
      throw Malformed("it ends before its tensor {} does", quote(tensor.name));
    check_rank(tensor.shape.size());
    // These fill the gaps between aligned tensors.
    if (!tensor.name.starts_with("__padding__")) tensors[tensor.name] = tensor;
  });
}

}  // namespace

void read_ptn(Input& input, TableBuilder& table) {
  constexpr std::size_t most_members = 64;  // each may cost a download, and the three that matter come first
  ZipArchive archive(input);
  PackagedTensors tensors;
  std::optional<ZipArchive::Member> program;
  nlohmann::json aliases = nlohmann::json::object();
  for (std::size_t count = 0; auto member = archive.next(); ++count) {
    if (count == most_members) break;
    if (member->path == "program.ptg" && !member->is_compressed) program = member;
    if (member->path == "program.safetensors" && tensors.empty())
      read_packaged_tensors(input, *member, tensors);
    if (member->path == "aliases.json" && aliases.empty())
      aliases = parse_json_table(archive.read(*member, max_json_table_size));
  }
  for (const auto& [alias, owner] : aliases.items()) {
    const auto found = tensors.find(owner.get<std::string>());
    if (found == tensors.end()) throw Malformed("its alias {} names no tensor", quote(alias));
    check_tensor_count(tensors.size() + 1);
    tensors.emplace(alias, found->second).first->second.name = alias;
  }
  if (program) {
    table.add({.name = program->path, .offset = program->offset, .size = program->size});
    table.try_to_read("its program", [&] {
      read_native_program(input.read(program->offset, program->size), tensors, table);
    });
  }
  for (auto& [name, tensor] : tensors) table.add(std::move(tensor));
}

}  // namespace tonnage::formats
