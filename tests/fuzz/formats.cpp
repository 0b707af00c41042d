// The tables, graphs and values of model files. The seeds are files that the formats' own packages wrote.
#include <algorithm>

#include "formats/composition.hpp"
#include "formats/value_comparison.hpp"
#include "subject.hpp"

namespace tonnage::fuzz {
namespace {

// Zeros follow the input, so that a short one can describe large tensors.
class PaddedInput final : public formats::Input {
public:
  PaddedInput(std::string_view start, std::uint64_t size) : Input(size), start_(start) {}

private:
  void fill(std::uint64_t offset, MutableBytes into) override {
    require_inside(offset, into.size());
    std::ranges::fill(into, 0);
    if (offset < start_.size()) std::ranges::copy(start_.substr(offset, into.size()), into.begin());
  }

  void require_inside(std::uint64_t offset, std::uint64_t count) const {
    fuzz::require(offset < size() && count <= size() - offset, "a reader stays inside the file");
  }

  std::string_view start_;
};

// Compares each of the first tensors with itself and with the one before. Every file has the same bytes.
void check_values(PaddedInput& input, const std::vector<formats::Tensor>& tensors) {
  const formats::ByteSource source = [&](const formats::ByteRequest& request) {
    input.read_into(request.offset, request.into);
  };
  for (std::size_t i = 0; i < std::min<std::size_t>(tensors.size(), 32); ++i) {
    for (const std::size_t other : {i, i - std::min<std::size_t>(i, 1)}) {
      try {
        const formats::ValueComparison comparison(tensors[other], tensors[i], kib);
        if (comparison.part_count() == 0 || tensors[i].size > 64 * kib) continue;
        const formats::ErrorSums sums = comparison.compare_part(0, source, source, false);
        require(other != i || sums.max_error == 0, "a tensor does not differ from itself");
      } catch (const formats::Malformed& malformed) {
        require(!malformed.reason.empty(), "values that are not compared have a reason");
      }
    }
  }
}

void check_composition(const std::vector<formats::DescribedFile>& files) {
  formats::Composition whole;
  for (const auto& [path, size, table] : files) whole.add_file(path, size, table);
  const formats::Composition brief = abridge(whole);
  require(dump(brief).size() <= 8000, "a composition is small");
  require(explain_change(brief, brief).empty(), "a composition is like itself");
  require(!explain_change({}, brief).empty() && !explain_change(brief, {}).empty(), "a change has a cause");
}

void check_tables(std::string_view start, std::uint64_t size) {
  PaddedInput input(start, size);
  std::vector<formats::DescribedFile> files = {{"model.onnx", size, formats::read_table(input)},
                                               {"weights.data", mib}};
  formats::attach_external_tensors(files);
  formats::describe_named_data(files);
  check_composition(files);
  for (const auto& [path, file_size, table] : files) {
    check_values(input, table.tensors);
    for (const formats::Tensor& tensor : table.tensors)
      require(tensor.offset <= file_size && tensor.size <= file_size - tensor.offset,
              "a tensor is inside its file");
    const std::vector<std::uint64_t> points = formats::cut_points(table, file_size);
    for (std::size_t i = 0; i < points.size(); ++i) {
      require(points[i] > (i > 0 ? points[i - 1] : 0) && points[i] < file_size,
              "cut points ascend inside the file");
      require(i < 2 || points[i] - points[i - 2] > formats::min_cut_tensor_size, "cut points are spaced");
    }
  }
}

}  // namespace

std::vector<Subject> formats_subjects() {
  return {{[](std::string_view input) { check_tables(input, input.size()); }},
          {[](std::string_view input) { check_tables(input, input.size() + 8 * mib); }}};
}

}  // namespace tonnage::fuzz
