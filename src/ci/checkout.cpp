#include "ci/checkout.hpp"

#include "base/text.hpp"
#include "os/process.hpp"

namespace tonnage::ci {

Checkout describe_checkout(const os::Path& directory) {
  // Starting Git costs as much as the rest of `tonnage time`.
  os::Path above = std::filesystem::absolute(directory);
  while (above.has_relative_path() && !os::info(above / ".git")) above = above.parent_path();
  if (!os::info(above / ".git")) return {};

  const os::Command git{.arguments = {"git", "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"},
                        .directory = directory,
                        .separate_streams = true,
                        .timeout = Seconds(5)};
  std::string output;
  const auto collect = [&](os::Stream stream, std::string_view text) {
    output += stream == os::Stream::out ? text : "";
  };
  if (!os::run(git, collect).succeeded()) return {};
  const auto lines = split(trim(output), '\n');
  return {std::string(lines.front()), std::string(lines.back() == "HEAD" ? "" : lines.back())};
}

os::Path place_in_repository(const os::Path& file) {
  os::Path whole =
      std::filesystem::weakly_canonical(std::filesystem::absolute(file).parent_path()) / file.filename();
  for (os::Path top = whole; top.has_relative_path();) {
    top = top.parent_path();
    const auto git = os::info(top / ".git");
    // Two submodules may each have a file at the same place, so a submodule counts as part of its parent.
    const bool is_submodule = git && git->type == os::FileType::regular &&
                              os::read_file(top / ".git").value_or("").find("/modules/") != std::string::npos;
    if (git && !is_submodule) return whole.lexically_relative(top);
  }
  return whole;
}

}  // namespace tonnage::ci
