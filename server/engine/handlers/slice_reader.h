#ifndef TENSORWELL_SERVER_ENGINE_HANDLERS_SLICE_READER_H_
#define TENSORWELL_SERVER_ENGINE_HANDLERS_SLICE_READER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "core/fill/compile.h"
#include "core/fill/nesting.h"
#include "core/tensor/selection.h"
#include "server/engine/handler.h"
#include "server/engine/resources.h"

namespace tensorwell::server {

// A compiled spec holds its parameters as given, and as tables made from them.
inline constexpr int kCompiledCopies = 3;

// The error for a request with no spec. It holds a request to paste.
absl::Status MissingSpec();

// Accepts a parsed request that may hold a spec, by `accept(request)`: at once,
// or on the long lane if the spec is slow to compile.
template <typename Message, typename Accept>
absl::StatusOr<Footprint> AcceptWithSpec(Message request, int64_t parsed_bytes,
                                         Accept accept) {
  if (!Nesting::Of(request.spec()).compiles_slowly()) return accept(request);
  return Footprint{
      .held = parsed_bytes,
      .rest = [request = std::make_shared<Message>(std::move(request)),
               accept] { return accept(*request); }};
}

// A run of a slice's elements that one task generates.
struct Portion {
  int64_t offset;
  int64_t count;
  Lane lane;
};

// The slice of a tensor that a request names, cut into portions by what they
// cost. Safe on many threads.
class SliceReader {
 public:
  // A portion that is longer than this is a multiple of it, unless it ends a
  // run, or holds grains or elements of a product.
  static constexpr int64_t kQuantum = 2048;

  // Reading gives up once `handler` is cancelled.
  static absl::StatusOr<std::unique_ptr<SliceReader>> Open(
      v1::TensorSpec spec, const AxisSlices& slices, const Handler& handler,
      const Resources& resources);

  SliceReader(CompiledSpec spec, Selection selection, const Handler& handler,
              const Resources& resources);

  const CompiledSpec& spec() const { return spec_; }
  const Selection& selection() const { return selection_; }

  int64_t HeldBytes() const { return spec_.HeldBytes(); }

  // Checks that the run exists, can be generated and is within the limits.
  absl::Status CheckRead(int64_t offset, int64_t count) const;

  // An estimate of the time that reading so many elements takes.
  double SecondsFor(int64_t count) const;

  // The first portion of the run from `offset` up to `end`. Portions are sized
  // to take about kChunkSeconds: at first by the estimate, and then by the time
  // that earlier ones took.
  Portion PortionAt(int64_t offset, int64_t end) const;

  Buffer Read(const Portion& portion) const;
  // `out` needs no alignment.
  void ReadInto(const Portion& portion, std::byte* out) const;

  // A run of any length in one buffer.
  absl::StatusOr<Buffer> ReadLong(int64_t offset, int64_t count,
                                  const ThreadTeam& team) const;

  // The most elements in a portion of a run of `count`.
  int64_t MaxPortionElements(int64_t count) const;
  // The most memory that Read takes for such a portion, its result included.
  int64_t MaxReadBytes(int64_t count) const;

 private:
  // The size of a portion whose elements each take this long.
  int64_t AffordableElements(double seconds_per_element) const;

  const CompiledSpec spec_;
  const Selection selection_;
  const Handler& handler_;
  const Resources& resources_;
  const double seconds_per_element_;
  int64_t group_elements_ = 1;  // Of the slice, in one grain of the tensor.
  int64_t max_portion_elements_;
  mutable std::atomic<int64_t> portion_elements_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_HANDLERS_SLICE_READER_H_
