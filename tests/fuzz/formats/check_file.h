#ifndef TENSORWELL_TESTS_FUZZ_FORMATS_CHECK_FILE_H_
#define TENSORWELL_TESTS_FUZZ_FORMATS_CHECK_FILE_H_

#include <string>

#include "client/formats/format.h"

namespace tensorwell {

// Aborts unless `bytes` are refused as bad input, or hold tensors that read
// back the same once they are written in `format`.
void CheckFile(Format format, std::string bytes);

// Writes small valid files into `folder`, for the fuzzer to start from.
void WriteSeeds(Format format, const std::string& folder);

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_FUZZ_FORMATS_CHECK_FILE_H_
