// An index that is accepted can be written, and reads back the same.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "client/models/shard_index.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto weight_map =
      tensorwell::ParseShardIndex({reinterpret_cast<const char*>(data), size});
  if (!weight_map.ok()) return 0;
  const std::string text = tensorwell::FormatShardIndex(*weight_map, 0);
  if (tensorwell::ParseShardIndex(text).value() != *weight_map) std::abort();
  return 0;
}
