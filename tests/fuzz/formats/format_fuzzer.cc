#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/formats/check_file.h"

namespace {

tensorwell::Format FuzzedFormat() {
  return *tensorwell::ParseFormat(TENSORWELL_FUZZED_FORMAT);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* folder = std::getenv("TENSORWELL_FUZZ_SEEDS")) {
    tensorwell::WriteSeeds(FuzzedFormat(), folder);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tensorwell::CheckFile(FuzzedFormat(), {data, data + size});
  return 0;
}
