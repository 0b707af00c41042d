#include "inspect/data_files.hpp"

#include <map>
#include <set>

#include "base/text.hpp"
#include "inspect/subject.hpp"

namespace tonnage::inspect {
namespace {

// Each model's path, which may be that of a symlink, and its file.
std::map<std::string, const store::Entry*> find_models(const store::Tree& tree) {
  std::map<std::string, const store::Entry*> models;
  for (const store::Entry& entry : tree.entries) {
    const store::Entry* file = formats::may_describe_others(entry.path) ? file_behind(tree, entry) : nullptr;
    if (file != nullptr) models.emplace(entry.path, file);
  }
  return models;
}

void add_data_files(const std::string& model, const formats::Table& table, std::vector<DataFileUse>& uses) {
  std::map<std::string, std::uint64_t> least_sizes;
  for (const formats::ExternalTensor& external : table.external) {
    const formats::Tensor& tensor = external.tensor;
    std::uint64_t& least = least_sizes[external.location];
    least =
        std::max(least, tensor.size == formats::ExternalTensor::to_the_end ? tensor.offset : tensor.end());
  }
  for (const auto& [location, least_size] : least_sizes) uses.push_back({model, location, least_size});
}

store::Tree select_models(const store::Tree& tree) {
  store::Tree models{.packs = tree.packs};
  for (const auto& [path, file] : find_models(tree)) models.entries.emplace_back(*file).path = path;
  return models;
}

}  // namespace

bool DataFileUse::is_met_by(const store::Tree& tree) const {
  // A location leads where a symlink in the model's place would.
  const store::Entry* file =
      file_behind(tree, {.path = model, .type = store::EntryType::symlink, .link_target = location});
  return file != nullptr && file->size >= least_size;
}

std::string DataFileUse::describe() const {
  return fmt::format("{} keeps its weights in {}", quote(model), quote(location));
}

std::vector<DataFileUse> find_data_files(const store::Source& source) {
  const auto models = find_models(source.tree);
  if (models.empty()) return {};
  std::map<const store::Entry*, const formats::DescribedFile*> files;
  for (const store::Entry& entry : source.tree.entries) {
    if (entry.type == store::EntryType::file) files.emplace(&entry, &source.tables[files.size()]);
  }
  std::vector<DataFileUse> uses;
  for (const auto& [path, entry] : models) {
    const formats::DescribedFile& file = *files.at(entry);
    // A small model behind a symlink of another name has not been read yet.
    formats::FileInput input(file.path, file.size);
    add_data_files(path, file.table.format.empty() ? formats::read_table(input) : file.table, uses);
  }
  return uses;
}

std::vector<DataFileUse> require_data_files(const store::Store& store, const store::Root& root,
                                            const std::vector<std::string>& only) {
  const auto models = open_stored(store, root, [&](const store::Root& current) {
    return select_models(store::select_files(current, only));
  });
  std::vector<DataFileUse> uses;
  for (const File& model : models->files())
    add_data_files(model.entry->path, formats::read_table(*models->open(model)), uses);
  std::erase_if(uses, [&](const DataFileUse& use) { return !use.is_met_by(root.tree); });
  const store::Tree picked = store::select_files(root, only);
  for (const DataFileUse& use : uses) {
    if (use.is_met_by(picked)) continue;
    const os::Path path = (os::Path(use.model).parent_path() / use.location).lexically_normal();
    throw Error(ErrorKind::usage, "{}, which --only leaves out", use.describe())
        .with_hint("add --only {}", printable(shell_word(path.native())));
  }
  return uses;
}

}  // namespace tonnage::inspect
