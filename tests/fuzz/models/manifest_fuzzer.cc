// A manifest that is accepted can be written, and reads back the same.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "client/models/manifest.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto manifest =
      tensorwell::ParseManifest({reinterpret_cast<const char*>(data), size});
  if (!manifest.ok()) return 0;
  const std::string text = tensorwell::FormatManifest(*manifest).value();
  const tensorwell::Manifest again = tensorwell::ParseManifest(text).value();
  if (tensorwell::FormatManifest(again).value() != text) std::abort();
  return 0;
}
