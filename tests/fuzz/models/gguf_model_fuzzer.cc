// A GGUF header that is accepted is written again as it was, and its metadata
// comes through a manifest bit for bit. The corpus of gguf_fuzzer suits it.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "client/formats/gguf_header.h"
#include "client/models/manifest.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // The signature is given, so that no corpus is needed to get past it.
  std::string file("GGUF\3\0\0\0", 8);
  if (size > file.size()) file.append(data + file.size(), data + size);
  const auto parsed =
      tensorwell::ParseGgufHeader(tensorwell::MemorySource(file));
  if (!parsed.ok()) return 0;
  const auto encoded = tensorwell::EncodeGgufHeader(parsed->header);
  if (!encoded.ok() || !file.starts_with(encoded->header)) std::abort();

  tensorwell::Manifest manifest;
  manifest.gguf_metadata = parsed->header.metadata;
  const auto text = tensorwell::FormatManifest(manifest);
  if (!text.ok()) return 0;  // A key is not UTF-8.
  const auto again = tensorwell::ParseManifest(*text);
  if (!again.ok() || again->gguf_metadata != manifest.gguf_metadata)
    std::abort();
  return 0;
}
