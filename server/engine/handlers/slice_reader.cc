#include "server/engine/handlers/slice_reader.h"

#include <algorithm>
#include <ctime>
#include <mutex>
#include <utility>

#include "core/base/status.h"
#include "server/engine/handlers/messages.h"

namespace tensorwell::server {
namespace {

// A short first portion gets the first bytes out early, and every worker busy.
constexpr int64_t kMaxFirstElements = 16 * SliceReader::kQuantum;

// Unlike the time of day, this does not run on while other threads have the
// CPU.
double ThreadSeconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) +
         1e-9 * static_cast<double>(now.tv_nsec);
}

// How many of a non-empty slice's elements come from the grain of its first.
int64_t ElementsOfFirstGroup(const CompiledSpec& spec,
                             const Selection& selection) {
  const Shape strides = Strides(spec.shape);
  int64_t low = 1;
  int64_t high = std::min(spec.grain_size, selection.size());
  while (low < high) {
    const int64_t count = high - (high - low) / 2;
    const IndexBounds reach = selection.Reach(0, count, strides);
    if (reach.min / spec.grain_size == reach.max / spec.grain_size) {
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

absl::StatusOr<std::unique_ptr<SliceReader>> SliceReader::Open(
    v1::TensorSpec spec, const AxisSlices& slices, const Handler& handler,
    const Resources& resources) {
  auto compiled =
      Compile(std::move(spec), CompileOptionsFor(handler, resources));
  TW_RETURN_IF_ERROR(compiled.status());
  auto selection = Selection::Create(compiled->shape, slices);
  TW_RETURN_IF_ERROR(selection.status());
  return std::make_unique<SliceReader>(
      *std::move(compiled), *std::move(selection), handler, resources);
}

SliceReader::SliceReader(CompiledSpec spec, Selection selection,
                         const Handler& handler, const Resources& resources)
    : spec_(std::move(spec)),
      selection_(std::move(selection)),
      handler_(handler),
      resources_(resources),
      seconds_per_element_(spec_.cost.per_element +
                           spec_.cost.per_run /
                               static_cast<double>(selection_.run_length())),
      max_portion_elements_(kChunkBytes / spec_.type->size),
      portion_elements_(std::min(kMaxFirstElements,
                                 AffordableElements(seconds_per_element_))) {
  const Shape& shape = selection_.shape();
  if (const std::optional<int64_t> stripe =
          spec_.filler->StripeElements(shape.empty() ? 1 : shape.back())) {
    max_portion_elements_ = group_elements_ = *stripe;
    return;
  }
  if (spec_.grain_size == 1 || selection_.size() == 0) return;
  // A grain costs the same however little of it is taken, so portions hold
  // whole groups, and no more of them than if all of each were taken.
  group_elements_ = ElementsOfFirstGroup(spec_, selection_);
  max_portion_elements_ =
      group_elements_ *
      std::max<int64_t>(1, kMaxFirstElements / spec_.grain_size);
}

absl::Status SliceReader::CheckRead(int64_t offset, int64_t count) const {
  TW_RETURN_IF_ERROR(spec_.CheckRead(selection_, offset, count));
  TW_RETURN_IF_ERROR(spec_.CheckTerms(count, resources_.limits.max_terms));
  return CheckCallBytes(absl::int128{count} * spec_.type->size,
                        resources_.limits);
}

double SliceReader::SecondsFor(int64_t count) const {
  return spec_.cost.per_run + seconds_per_element_ * static_cast<double>(count);
}

int64_t SliceReader::AffordableElements(double seconds_per_element) const {
  const auto count = static_cast<int64_t>(
      std::clamp(kChunkSeconds / seconds_per_element, 1.0,
                 static_cast<double>(max_portion_elements_)));
  return count < kQuantum ? count : count - count % kQuantum;
}

Portion SliceReader::PortionAt(int64_t offset, int64_t end) const {
  const int64_t left = end - offset;
  if (left == 0) return {offset, 0, Lane::kInline};
  if (spec_.grain_size > 1 || spec_.terms > 0 || group_elements_ > 1) {
    const int64_t count =
        std::min(left, max_portion_elements_ - offset % group_elements_);
    return {offset, count,
            spec_.grain_size > 1 ? Lane::kLong
                                 : LaneFor(SecondsFor(count), resources_)};
  }
  if (left <= max_portion_elements_ &&
      SecondsFor(left) <= resources_.scheduling.inline_seconds) {
    return {offset, left, Lane::kInline};
  }
  return {offset, std::min(left, portion_elements_.load()), Lane::kChunk};
}

Buffer SliceReader::Read(const Portion& portion) const {
  Buffer buffer = resources_.buffers.Get(portion.count * spec_.type->size);
  ReadInto(portion, buffer.get());
  return buffer;
}

void SliceReader::ReadInto(const Portion& portion, std::byte* out) const {
  const int size = spec_.type->size;
  if (reinterpret_cast<uintptr_t>(out) % size != 0) {
    std::copy_n(Read(portion).get(), portion.count * size, out);
    return;
  }
  const bool timed = portion.lane == Lane::kChunk;
  const double start = timed ? ThreadSeconds() : 0;
  spec_.Read(selection_, portion.offset, portion.count, out);
  // A clock with coarse ticks may show no time at all, so a portion is at most
  // eight times as long as the one that was timed.
  if (timed) {
    portion_elements_ = AffordableElements(
        std::max(ThreadSeconds() - start, kChunkSeconds / 8) /
        static_cast<double>(portion.count));
  }
}

absl::StatusOr<Buffer> SliceReader::ReadLong(int64_t offset, int64_t count,
                                             const ThreadTeam& team) const {
  const int size = spec_.type->size;
  Buffer buffer = resources_.buffers.Get(count * size);
  std::mutex mutex;
  int64_t next = offset;
  const auto take_portion = [&] {
    const std::lock_guard lock(mutex);
    const Portion portion = PortionAt(next, offset + count);
    next += portion.count;
    return portion;
  };
  // Working memory is counted for one read only.
  const bool shares = spec_.WorkingBytes(count) == 0;
  team.Run(shares ? team.size : 1, [&] {
    while (!handler_.cancelled()) {
      const Portion portion = take_portion();
      if (portion.count == 0) break;
      spec_.Read(selection_, portion.offset, portion.count,
                 buffer.get() + (portion.offset - offset) * size);
    }
  });
  if (handler_.cancelled()) return absl::CancelledError();
  return buffer;
}

int64_t SliceReader::MaxPortionElements(int64_t count) const {
  return std::min(count, max_portion_elements_);
}

int64_t SliceReader::MaxReadBytes(int64_t count) const {
  const int64_t elements = MaxPortionElements(count);
  return elements * spec_.type->size + spec_.WorkingBytes(elements);
}

}  // namespace tensorwell::server
