// From a slice to the runs that a filler is asked for.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "core/base/details.h"
#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/compile.h"

namespace tensorwell {
namespace {

template <int64_t kSize>
void PickEvery(const std::byte* from, int64_t step, int64_t count,
               std::byte* out) {
  for (int64_t k = 0; k < count; ++k) {
    std::memcpy(out + k * kSize, from + k * step * kSize, kSize);
  }
}

// Writes progressions back to back, in few calls to the filler.
class ProgressionWriter {
 public:
  ProgressionWriter(const Filler& filler, int element_size, std::byte* out)
      : filler_(filler), element_size_(element_size), out_(out) {}

  void Write(Progression progression) {
    // Up to this step, making the elements in between costs less than seeking.
    constexpr int64_t kDenseStep = 8;
    constexpr int64_t kDenseCount = 32;
    const auto [first, step, count] = progression;
    if (step == 1) {
      Queue({first, count});
    } else if (std::abs(step) <= kDenseStep && count >= kDenseCount) {
      Flush();
      WriteByThinning(progression);
    } else {
      for (int64_t k = 0; k < count; ++k) Queue({first + k * step, 1});
    }
  }

  void Flush() {
    if (queued_runs_ == 0) return;
    filler_.Fill({queue_, queued_runs_}, out_);
    out_ += queued_elements_ * element_size_;
    queued_runs_ = 0;
    queued_elements_ = 0;
  }

 private:
  static constexpr size_t kQueueSize = 1024;

  void Queue(Run run) {
    queue_[queued_runs_++] = run;
    queued_elements_ += run.count;
    if (queued_runs_ == kQueueSize) Flush();
  }

  void WriteByThinning(Progression progression) {
    alignas(64) std::byte dense[32 << 10];
    const int64_t span = std::ssize(dense) / std::max(element_size_, 8);
    const auto [start, step, total] = progression;
    const auto pick = element_size_ == 1   ? PickEvery<1>
                      : element_size_ == 2 ? PickEvery<2>
                      : element_size_ == 4 ? PickEvery<4>
                      : element_size_ == 8 ? PickEvery<8>
                                           : PickEvery<16>;
    for (int64_t done = 0; done < total;) {
      const int64_t count = std::min(total - done, span / std::abs(step));
      const int64_t first = start + done * step;
      const int64_t last = first + (count - 1) * step;
      const Run run = {std::min(first, last), std::abs(last - first) + 1};
      filler_.Fill({&run, 1}, dense);
      pick(dense + (first - run.first) * element_size_, step, count, out_);
      out_ += count * element_size_;
      done += count;
    }
  }

  const Filler& filler_;
  int element_size_;
  std::byte* out_;
  size_t queued_runs_ = 0;
  int64_t queued_elements_ = 0;
  Run queue_[kQueueSize];
};

// For a filler that shares work between rows: gives it all runs in one call.
void ReadAtOnce(const Filler& filler, const Selection& selection,
                int64_t offset, int64_t count, std::byte* out) {
  std::vector<Run> runs;
  selection.ForEachProgression(offset, count, [&](Progression progression) {
    if (progression.step == 1)
      return runs.push_back({progression.first, progression.count});
    for (int64_t k = 0; k < progression.count; ++k) {
      runs.push_back({progression.first + k * progression.step, 1});
    }
  });
  filler.Fill(runs, out);
}

}  // namespace

int64_t CompiledSpec::HeldBytes() const {
  double bytes = 2 * sizeof(int64_t) * static_cast<double>(sequences);
  for (const auto& cache : caches) bytes += cache->HeldBytes();
  return static_cast<int64_t>(std::min(bytes, 0x1p60));
}

absl::Status CompiledSpec::CheckTerms(int64_t count, int64_t max_terms) const {
  if (count == 0) return absl::OkStatus();
  const double total = static_cast<double>(count) * terms;
  if (total <= static_cast<double>(max_terms)) return absl::OkStatus();
  return PastLimit(
      "--max-terms", count, count == 1 ? " element takes" : " elements take",
      " up to ", FormatDouble(total), " multiplications, past the limit of ",
      max_terms, count == 1 ? "; " : "; take a slice or a sample, or ");
}

absl::Status CompiledSpec::CheckRead(const Selection& selection, int64_t offset,
                                     int64_t count) const {
  if (offset < 0 || offset > selection.size()) {
    return Invalid("offset (", offset, ") must be from 0 to ", selection.size(),
                   ", the number of elements in the slice");
  }
  if (count < 0 || count > selection.size() - offset) {
    return Invalid("count (", count, ") must be from 0 to ",
                   selection.size() - offset,
                   ", the number of elements after the offset");
  }
  if (!window || count == 0) return absl::OkStatus();
  const IndexBounds reach = selection.Reach(offset, count, window->strides);
  const Run held = window->held;
  if (reach.min < held.first || reach.max - held.first >= held.count) {
    return Invalid("the request reads ", window->name, " ", reach.min, " to ",
                   reach.max, ", but the window holds ", held.count, " from ",
                   held.first, " on; widen it or lower count");
  }
  return absl::OkStatus();
}

void CompiledSpec::Read(const Selection& selection, int64_t offset,
                        int64_t count, std::byte* out) const {
  const DefaultFloatEnvironment environment;
  if (filler->StripeElements(1)) {
    return ReadAtOnce(*filler, selection, offset, count, out);
  }
  ProgressionWriter writer(*filler, type->size, out);
  selection.ForEachProgression(offset, count, [&](Progression progression) {
    writer.Write(progression);
  });
  writer.Flush();
}

}  // namespace tensorwell
