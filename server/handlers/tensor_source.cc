#include "server/handlers/tensor_source.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "core/base/status.h"
#include "server/handlers/messages.h"

namespace tensorwell::server {
namespace {

constexpr int64_t kMaxInlineElements = 256;
constexpr int64_t kFirstChunkElements = 16 * TensorSource::kChunkQuantum;
constexpr int64_t kChunkNanoseconds = 2'000'000;

// Unlike the time of day, this does not run on while other threads have the
// CPU.
int64_t ThreadNanoseconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// How many of a non-empty slice's elements come from the granule of its first.
int64_t ElementsOfFirstGroup(const CompiledSpec& spec,
                             const Selection& selection) {
  const Shape strides = Strides(spec.shape);
  int64_t low = 1;
  int64_t high = std::min(spec.granule, selection.size());
  while (low < high) {
    const int64_t count = high - (high - low) / 2;
    const IndexBounds reach = selection.Reach(0, count, strides);
    if (reach.min / spec.granule == reach.max / spec.granule) {
      low = count;
    } else {
      high = count - 1;
    }
  }
  return low;
}

}  // namespace

absl::Status MissingSpec() {
  return Invalid(
      R"(spec is required, as in {"spec":{"shape":[2,3],"seed":42,"normal":{}}})",
      "; GetInfo lists a request for each strategy");
}

absl::StatusOr<std::unique_ptr<TensorSource>> TensorSource::Open(
    v1::TensorSpec spec, const AxisSlices& slices, const Resources& resources) {
  TW_ASSIGN_OR_RETURN(
      CompiledSpec compiled,
      Compile(std::move(spec), CompileOptionsFor(resources.limits)));
  TW_ASSIGN_OR_RETURN(Selection selection,
                      Selection::Create(compiled.shape, slices));
  return std::make_unique<TensorSource>(std::move(compiled),
                                        std::move(selection), resources);
}

TensorSource::TensorSource(CompiledSpec spec, Selection selection,
                           const Resources& resources)
    : spec_(std::move(spec)),
      selection_(std::move(selection)),
      resources_(resources),
      max_chunk_elements_(kChunkBytes / spec_.type->size),
      chunk_elements_(kFirstChunkElements) {
  if (spec_.granule == 1 || selection_.size() == 0) return;
  // A granule costs the same however little of it is taken, so chunks hold
  // whole groups, and no more of them than if all of each were taken.
  group_elements_ = ElementsOfFirstGroup(spec_, selection_);
  max_chunk_elements_ =
      group_elements_ *
      std::max<int64_t>(1, kFirstChunkElements / spec_.granule);
}

absl::Status TensorSource::CheckRead(int64_t offset, int64_t count) const {
  TW_RETURN_IF_ERROR(spec_.CheckRead(selection_, offset, count));
  return CheckCallBytes(absl::int128{count} * spec_.type->size,
                        resources_.limits);
}

Chunk TensorSource::ChunkAt(int64_t offset, int64_t end) const {
  const int64_t left = end - offset;
  if (spec_.granule > 1 && left > 0) {
    return {offset,
            std::min(left, max_chunk_elements_ - offset % group_elements_),
            Lane::kLong};
  }
  return {offset, std::min(left, chunk_elements_.load()),
          left <= kMaxInlineElements ? Lane::kInline : Lane::kChunk};
}

Buffer TensorSource::Read(const Chunk& chunk) const {
  Buffer buffer = resources_.buffers.Get(chunk.count * spec_.type->size);
  const bool timed = chunk.lane == Lane::kChunk;
  const int64_t start = timed ? ThreadNanoseconds() : 0;
  spec_.Read(selection_, chunk.offset, chunk.count, buffer.get());
  if (timed) {
    const int64_t affordable =
        chunk.count * kChunkNanoseconds / (ThreadNanoseconds() - start + 1);
    chunk_elements_ = std::clamp(affordable - affordable % kChunkQuantum,
                                 kChunkQuantum, max_chunk_elements_);
  }
  return buffer;
}

absl::StatusOr<Buffer> TensorSource::ReadLong(
    int64_t offset, int64_t count, const std::atomic<bool>& cancelled) const {
  const int size = spec_.type->size;
  Buffer buffer = resources_.buffers.Get(count * size);
  for (int64_t done = 0; done < count;) {
    if (cancelled) return absl::CancelledError();
    const Chunk chunk = ChunkAt(offset + done, offset + count);
    spec_.Read(selection_, chunk.offset, chunk.count,
               buffer.get() + done * size);
    done += chunk.count;
  }
  return buffer;
}

int64_t TensorSource::MaxChunkElements(int64_t count) const {
  return std::min(count, max_chunk_elements_);
}

int64_t TensorSource::MaxReadBytes(int64_t count) const {
  return MaxChunkElements(count) * spec_.type->size + spec_.working_bytes;
}

}  // namespace tensorwell::server
