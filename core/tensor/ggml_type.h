// The table of the types in which GGUF stores tensors. Their numbers, sizes and
// layouts are ggml's.
#ifndef TENSORWELL_CORE_TENSOR_GGML_TYPE_H_
#define TENSORWELL_CORE_TENSOR_GGML_TYPE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace tensorwell {

// Some bytes of a block, and what they must hold if the block is to stand for
// random values of mean 0.
struct BlockField {
  enum Kind {
    // The factor of all values, above 0. One of 1 byte is a float8_e8m0fnu, of
    // 2 a float16, and of 4 a float32.
    kScale,
    // The same with either sign, for codes whose own mean is not 0.
    kSignedScale,
    // A float8_e4m3fn above 0 for each sub-block, with no scale of the block.
    kFloat8Scales,
    // A word whose top 4 bits are nibble `parameter` of a float16 scale,
    // counted
    // from the low end. Any other bits are valid.
    kScaleNibble,
    // The block's scale times `parameter`, which centres unsigned codes.
    kOffset,
    // Codes, or scales of sub-blocks, of which any bits are valid.
    kAnyBits,
    // Codes of 2 bits, from 0 to 2.
    kTernary,
    // The bytes of the field before it, again.
    kRepeat,
    // Bytes whose two halves are equal.
    kTwinNibbles,
    // Codes from -127 to 127. ggml's kernels negate them, so -128 is not valid.
    kInt8,
    // The same, where each `parameter` codes in a row sum to 0.
    kBalancedInt8,
    // The sums of such codes.
    kZero,
  };

  Kind kind;
  int bytes;
  double parameter = 0;
};

// A row of the table: a plain type, which is a dtype, or a block type, which
// stores a run of elements in some bytes that they share.
struct GgmlType {
  uint32_t number;         // In files.
  absl::string_view name;  // "F16", "Q4_K".
  DType dtype = v1::DTYPE_UNSPECIFIED;

  // Block types only.
  int block_elements = 0;
  int block_bytes = 0;
  // All its bytes, in order.
  absl::Span<const BlockField> fields = {};
  // The mean square of the values that those fields give under a scale of 1.
  double mean_square = 0;

  bool is_block() const { return dtype == v1::DTYPE_UNSPECIFIED; }
};

// Each is null if there is none.
const GgmlType* FindGgmlType(uint32_t number);
const GgmlType* GgmlTypeOf(DType dtype);

// Refuses a name that no block type has.
absl::StatusOr<const GgmlType*> BlockTypeNamed(absl::string_view name);

// The shape of the bytes that store a tensor of `shape`: its last axis becomes
// two, the blocks and a block's bytes. In Q8_0, [4, 64] becomes [4, 2, 34].
absl::StatusOr<Shape> ShapeOfBlocks(const GgmlType& type, ShapeView shape);

// The inverse.
absl::StatusOr<Shape> ShapeOfBlockElements(const GgmlType& type,
                                           ShapeView bytes);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_GGML_TYPE_H_
