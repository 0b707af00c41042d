// What torch.save's pickle calls its storages. Internal to this folder.
//
// Nothing is unpickled: no object is built, and no name is imported or called. The opcodes are only
// stepped over, in search of the literals that stand around a reference to a storage.
#pragma once

#include <string>
#include <vector>

namespace tonnage::formats {

struct StorageLabel {
  std::string key;   // the storage's file name
  std::string name;  // empty unless the tensor is a dictionary's value
  std::string type;  // the storage's class, such as FloatStorage, or else the tensor's dtype, such as uint16
  // The tensor may view only a part of the storage. These count elements.
  std::int64_t offset = 0;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
};

// Those before the end, or before anything that it does not understand.
std::vector<StorageLabel> find_storage_labels(std::string_view pickle);

}  // namespace tonnage::formats
