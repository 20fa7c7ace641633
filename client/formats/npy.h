// NumPy's .npy format: a header that is a Python literal, then the elements.
#ifndef TENSORWELL_CLIENT_FORMATS_NPY_H_
#define TENSORWELL_CLIENT_FORMATS_NPY_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

bool StartsAsNpy(absl::string_view start);

struct NpyHeader {
  TensorInfo info;    // DTYPE_UNSPECIFIED if `descr` is not one of ours.
  std::string descr;  // "<f4", or the text of a structured type.
  bool fortran_order = false;
  int64_t data_offset = 0;
};

// Nothing if `source` does not begin as a .npy file. Checks its size too, where
// the dtype is one of ours.
absl::StatusOr<std::optional<NpyHeader>> ReadNpyHeader(ByteSource& source);

std::optional<int64_t> DeclaredNpySize(ByteSource& start,
                                       const ReadHints& hints);

// NumPy saves a dtype that it lacks, such as the bfloat16 of ml_dtypes, as
// untyped bytes ("<V2"). Those are read in the dtype of `hints`.
absl::StatusOr<TensorReader> ReadNpy(const SharedSource& source,
                                     const ReadHints& hints);

// All that comes before the elements. Refuses a dtype that NumPy lacks.
absl::StatusOr<std::string> EncodeNpyHeader(const TensorInfo& info);

absl::Status WriteNpy(const TensorInfo& info, ElementProducer produce,
                      ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_NPY_H_
