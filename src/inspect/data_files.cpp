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

void add_data_files(const std::string& model, formats::Input& input, std::vector<DataFileUse>& uses) {
  std::map<std::string, std::uint64_t> least_sizes;
  for (const formats::ExternalTensor& external : formats::read_table(input).external) {
    const formats::Tensor& tensor = external.tensor;
    std::uint64_t& least = least_sizes[external.location];
    least =
        std::max(least, tensor.size == formats::ExternalTensor::to_the_end ? tensor.offset : tensor.end());
  }
  for (const auto& [location, least_size] : least_sizes) uses.push_back({model, location, least_size});
}

std::vector<DataFileUse> read_data_files(const store::Store& store, const store::Root& root,
                                         const store::Tree& picked) {
  store::Root models{root.address, root.header, {.packs = picked.packs}};
  for (const auto& [path, file] : find_models(picked)) models.tree.entries.emplace_back(*file).path = path;
  const auto subject = open_stored(store, models);
  std::vector<DataFileUse> uses;
  for (const File& file : subject->files()) add_data_files(file.entry->path, *subject->open(file), uses);
  return uses;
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
  std::map<const store::Entry*, const chunk::SourceFile*> files;
  for (const store::Entry& entry : source.tree.entries) {
    if (entry.type == store::EntryType::file) files.emplace(&entry, &source.files[files.size()]);
  }
  std::vector<DataFileUse> uses;
  for (const auto& [path, file] : models) {
    formats::FileInput input(files.at(file)->path, file->size);
    add_data_files(path, input, uses);
  }
  return uses;
}

std::vector<DataFileUse> require_data_files(const store::Store& store, const store::Root& root,
                                            const std::vector<std::string>& only) {
  std::vector<DataFileUse> uses;
  store::follow_moves(store, root, [&](const store::Root& current) {
    const store::Tree picked = store::select_files(current, only);
    uses = read_data_files(store, current, picked);
    std::erase_if(uses, [&](const DataFileUse& use) { return !use.is_met_by(current.tree); });
    for (const DataFileUse& use : uses) {
      if (use.is_met_by(picked)) continue;
      const os::Path path = (os::Path(use.model).parent_path() / use.location).lexically_normal();
      throw Error(ErrorKind::usage, "{}, which --only leaves out", use.describe())
          .with_hint("add --only {}", printable(shell_word(path.native())));
    }
  });
  return uses;
}

store::Source list_with_data_files(const os::Path& path, const store::SourceFilter& filter) {
  store::Source lone = store::list_source(path, filter);
  if (std::filesystem::is_directory(path)) return lone;
  std::set<std::string> paths;
  for (const DataFileUse& use : find_data_files(lone)) {
    const os::Path below = os::Path(use.location).lexically_normal();
    std::error_code absent;
    if (below.empty() || below.is_absolute() || *below.begin() == ".." ||
        !std::filesystem::is_regular_file(path.parent_path() / below, absent))
      continue;
    for (os::Path at = below; !at.empty(); at = at.parent_path()) paths.insert(at);
  }
  if (paths.empty()) return lone;
  paths.insert(path.filename());
  store::Source together;
  for (const std::string& relative : paths) {
    const os::Path place = path.parent_path() / relative;
    if (std::filesystem::is_directory(place)) {
      together.tree.entries.push_back(
          {.path = relative, .type = store::EntryType::directory, .mode = os::info(place)->mode});
      continue;
    }
    store::Source one = store::list_source(place);
    together.files.push_back(one.files.front());
    together.tree.entries.emplace_back(one.tree.entries.front()).path = relative;
  }
  return together;
}

}  // namespace tonnage::inspect
