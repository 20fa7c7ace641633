// Tensors as NumPy prints them.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_PRINT_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_PRINT_H_

#include "absl/status/status.h"
#include "client/formats/box.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

// Every element. Their text passes through a Scratch, since the widest sets the
// width of all.
absl::Status PrintTensor(const TensorInfo& info, ElementProducer produce,
                         ByteSink& out);

// Past 1000 elements, only the corners. Asks only for what is shown, so any
// size of tensor prints at once: for one box if nothing is elided, for at most
// 16 otherwise, and for none if it is empty.
absl::Status PrintCorners(const TensorInfo& info, BoxProducer produce,
                          ByteSink& out);

// The same text from a stream of all the elements.
absl::Status PrintCornersOfStream(const TensorInfo& info,
                                  ElementProducer produce, ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_PRINT_H_
