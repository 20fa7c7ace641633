// Protobuf keeps one registry per process, and aborts if a file or a message
// enters it twice. So before this library's messages register, their package
// tensorwell.embedded gets a name that no other copy of the library has.
#include <cstdint>

// From descriptor_names.ld.
extern "C" [[gnu::visibility("hidden")]] char tensorwell_descriptors_begin[],
    tensorwell_descriptors_end[];

namespace tensorwell {
namespace {

// A writable member makes the whole section writable.
[[gnu::used, gnu::section(".descriptor_names")]] char writable = 1;

// Protobuf's own constructors have priority 102 or none. The search crosses
// from one constant to the next, so AddressSanitizer must not watch it.
[[gnu::constructor(101), gnu::no_sanitize_address]] void RenamePackage() {
  // A name of the same length keeps the serialised descriptors valid.
  constexpr char kOld[] = "embedded";
  constexpr int kLength = sizeof kOld - 1;
  char name[kLength] = {'e'};
  // No two copies are within 64 KiB of each other.
  uintptr_t place = reinterpret_cast<uintptr_t>(&writable) >> 16;
  for (int k = 1; k < kLength; ++k, place /= 32) {
    name[k] = "abcdefghijklmnopqrstuvwxyz234567"[place % 32];
  }
  for (char* at = tensorwell_descriptors_begin;
       at + kLength <= tensorwell_descriptors_end; ++at) {
    int same = 0;
    while (same < kLength && at[same] == kOld[same]) ++same;
    if (same < kLength) continue;
    for (int k = 0; k < kLength; ++k) at[k] = name[k];
  }
}

}  // namespace
}  // namespace tensorwell
