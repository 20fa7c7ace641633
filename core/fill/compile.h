// From a spec to its bytes.
#ifndef TENSORWELL_CORE_FILL_COMPILE_H_
#define TENSORWELL_CORE_FILL_COMPILE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/thread_team.h"
#include "core/fill/filler.h"
#include "core/fill/matrix_cache.h"
#include "core/random/stream.h"
#include "core/tensor/dtype.h"
#include "core/tensor/selection.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell {

// The raw elements of operands that came apart from their messages, by the
// address of the Tensor that has their shape and dtype. Moving a spec keeps
// those addresses, and copying it does not.
using DetachedElements =
    std::map<const v1::Tensor*, absl::Span<const std::byte>>;

struct CompileOptions {
  // Specs inside specs, the outermost included (--max-nesting).
  int max_nesting = 8;
  // Elements of innermost operands that go into one element (--max-fan-in).
  int64_t max_fan_in = 256;
  // Lengths that the ragged specs in one spec read and hold (--max-sequences).
  int64_t max_sequences = int64_t{1} << 20;
  // Rows or columns of a matrix that is generated whole
  // (--max-generated-order).
  int64_t max_generated_order = 2048;
  // Multiplications in the matrix products of one call (--max-terms).
  int64_t max_terms = int64_t{1} << 44;
  // The memory that one read of a product tries to stay within.
  int64_t working_memory = int64_t{1} << 30;
  // The threads that one read of a product may use.
  ThreadTeam team = {};
  // If set, the elements that it points to outlive what is compiled.
  const DetachedElements* detached = nullptr;
  // The caller has run CheckKnownFields, on the spec or on its request.
  bool fields_are_known = false;
  // If set, long work polls it and gives up once it is true. A read that gives
  // up leaves elements that mean nothing.
  std::function<bool()> cancelled = nullptr;
  // Tests put scripted words here.
  std::function<std::unique_ptr<const WordSource>(
      uint64_t seed, absl::string_view family, absl::string_view name)>
      open_stream = OpenStream;
};

// The part of an operand tensor that came with the spec.
struct OperandWindow {
  std::string name;
  Shape strides;  // BroadcastStrides from the operand to the tensor.
  Run held;
};

// Roughly how many seconds reading takes, on the slow side. It decides how
// work is cut into tasks, and never a byte.
struct ReadCost {
  double per_element = 5e-9;
  double per_run = 30e-9;  // To reach a run of consecutive elements.
};

// A valid spec. Safe to share between threads.
struct CompiledSpec {
  // With defaults and clamps written out; it gives the same bytes.
  v1::TensorSpec resolved;
  Shape shape;
  const DTypeInfo* type = nullptr;
  int64_t elements = 0;
  // Adjustments that a user should know of.
  std::vector<std::string> notes;
  // Of every matrix, in decimal, where the spec fixes it exactly; else empty.
  std::string determinant;

  // Elements are made in grains of this many, such as a whole matrix, and
  // asking for one may cost all of its grain. Above 1, filling is work for the
  // pool of long tasks.
  int64_t grain_size = 1;
  // The longest stretch of its elements in which reading may go back and forth.
  // Beyond it, `caches` must keep all their matrices.
  int64_t cached_stretch = INT64_MAX;
  // Those of its own and its operands' that may have to.
  std::vector<std::shared_ptr<MatrixCache>> caches;
  // Memory that one Read holds beyond its output, if more than a few blocks.
  int64_t working_bytes = 0;

  ReadCost cost;
  // Elements of innermost operands that go into one element. 1 if it has none.
  int64_t fan_in = 1;
  // Lengths that it and its operands have read and hold.
  int64_t sequences = 0;
  // The most multiplications of matrix products that go into one element.
  double terms = 0;

  std::optional<OperandWindow> window;
  FillerPtr filler;

  // The memory that it holds, beside its message.
  int64_t HeldBytes() const;

  // Checks that `offset` and `count` name a run of `selection`, and that a
  // window of an operand covers what it reads.
  absl::Status CheckRead(const Selection& selection, int64_t offset,
                         int64_t count) const;

  // Refuses to read `count` elements if they have more terms than that.
  absl::Status CheckTerms(int64_t count, int64_t max_terms) const;

  // The memory that reading `count` elements at once holds beyond its output.
  int64_t WorkingBytes(int64_t count) const {
    return filler->WorkingBytes(count).value_or(working_bytes);
  }

  // Writes a run that passes CheckRead, or any part of one. `out` is aligned to
  // the element size.
  void Read(const Selection& selection, int64_t offset, int64_t count,
            std::byte* out) const;

  // One line for people: "float32[2, 3] normal(mean=0, std=2), seed 42".
  std::string Summary() const;
};

// Validates `spec`, unknown fields included. The time it takes grows with the
// size of the message, not of the tensor, except as nesting.h tells.
absl::StatusOr<CompiledSpec> Compile(v1::TensorSpec spec,
                                     const CompileOptions& options = {});

struct SpecExample {
  absl::string_view strategy;  // Its field name, or "default".
  absl::string_view json;      // A small TensorSpec.
};

// One per strategy.
std::vector<SpecExample> SpecExamples();

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_COMPILE_H_
