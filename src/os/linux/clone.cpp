#include <linux/fs.h>
#include <sys/ioctl.h>

#include "os/file.hpp"

namespace tonnage::os {

bool File::try_clone(const File& source) const {
  return ::ioctl(descriptor_, FICLONE, source.descriptor_) == 0;
}

}  // namespace tonnage::os
