#include "share/place.hpp"

#include "base/text.hpp"
#include "os/file.hpp"

namespace tonnage::share {

std::unique_ptr<backend::Backend> open_place(const std::string& location) {
  try {
    return backend::open(location);
  } catch (const Error& error) {
    throw error.within("cannot write to " + quote(location));
  }
}

FilePlace open_file_place(const std::string& location) {
  const std::size_t name_start = location.rfind('/') + 1;  // 0 without a slash
  const std::string parent = location.substr(0, name_start);
  const std::string name = location.substr(name_start);
  const auto existing = os::info(location);
  if (name.empty() || name == "." || name == ".." || parent == "s3://" ||
      (existing && existing->type != os::FileType::regular)) {
    throw Error(ErrorKind::usage, "{} does not name a regular file", quote(location))
        .with_hint("end the path or URL with the file's name, as in s3://BUCKET/PREFIX/FILE");
  }
  return {open_place(parent.empty() ? "." : parent), name};
}

}  // namespace tonnage::share
