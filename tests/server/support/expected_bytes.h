#ifndef TENSORWELL_TESTS_SERVER_SUPPORT_EXPECTED_BYTES_H_
#define TENSORWELL_TESTS_SERVER_SUPPORT_EXPECTED_BYTES_H_

#include <string>

#include "core/fill/compile.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell {

// The whole slice of a valid request, from the core in one piece.
inline std::string ExpectedBytes(const v1::FillRequest& request) {
  const CompiledSpec spec = Compile(request.spec()).value();
  const Selection slice =
      Selection::Create(spec.shape, request.slice()).value();
  std::string bytes(slice.size() * spec.type->size, '\0');
  spec.Read(slice, 0, slice.size(), reinterpret_cast<std::byte*>(bytes.data()));
  return bytes;
}

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_SERVER_SUPPORT_EXPECTED_BYTES_H_
