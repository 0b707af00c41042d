#include "runner/log_file.hpp"

#include "os/directory.hpp"

namespace tonnage::runner {

void LogFile::append(std::string_view text) {
  tail_ += text;
  if (tail_.size() > 8 * tail_size) tail_.erase(0, tail_.size() - tail_size);
  if (size_ < max_head_size) {
    write(text);
  } else {
    left_out_ += text.size();
  }
}

std::string LogFile::end_step() {
  std::string tail = std::exchange(tail_, {});
  tail.erase(0, tail.size() - std::min(tail.size(), tail_size));
  const std::uint64_t restored = std::min<std::uint64_t>(left_out_, tail.size());
  if (left_out_ > restored)
    write(fmt::format("\n[{} of output left out]\n", format_size(left_out_ - restored)));
  write(std::string_view(tail).substr(tail.size() - restored));
  left_out_ = 0;
  return tail;
}

void LogFile::write(std::string_view text) {
  best_effort([&] {
    if (!file_ && size_ == 0) {
      os::make_directories(path_.parent_path());
      os::remove_file(path_);
      file_ = os::File::create(path_);
    }
    if (file_) file_->write_at(size_, bytes_of(text));
  });
  size_ += text.size();
}

}  // namespace tonnage::runner
