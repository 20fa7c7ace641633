#include "server/engine/handlers/stripe_upload.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/fill/runs.h"

namespace tensorwell::server {

StripeUpload::StripeUpload(Shape shape, const DTypeInfo& type,
                           check::Sample sample, int64_t stripe_elements)
    : upload_(std::move(shape), type),
      element_size_(type.size),
      sample_(std::move(sample)),
      stripe_elements_(stripe_elements),
      left_to_keep_(sample_.size()) {}

absl::Status StripeUpload::Add(const v1::Tensor& piece) {
  const int64_t first = upload_.received();
  std::string storage;
  TW_ASSIGN_OR_RETURN(const auto raw, upload_.Admit(piece, storage));
  sample_.ForEachRunIn({first, upload_.received() - first}, [&](Run run) {
    Keep(run, raw.data() + (run.first - first) * element_size_);
  });
  return absl::OkStatus();
}

void StripeUpload::Keep(Run run, const std::byte* elements) {
  while (run.count > 0) {
    const int64_t room =
        std::min(stripe_elements_ - open_.count, left_to_keep_);
    const int64_t count = std::min(run.count, room);
    if (open_.runs.empty()) open_.elements.reserve(room * element_size_);
    AppendRun({run.first, count}, open_.runs);
    open_.elements.insert(open_.elements.end(), elements,
                          elements + count * element_size_);
    open_.count += count;
    left_to_keep_ -= count;
    if (count == room) full_.push_back(std::exchange(open_, {}));
    elements += count * element_size_;
    run = {run.first + count, run.count - count};
  }
}

std::optional<Stripe> StripeUpload::Take() {
  if (full_.empty()) return std::nullopt;
  Stripe stripe = std::move(full_.front());
  full_.pop_front();
  return stripe;
}

int64_t StripeUpload::stripe_bytes() const {
  // A vector may have twice the room that it needs.
  constexpr int64_t kRunBytes = 2 * sizeof(Run);
  return stripe_elements_ *
         (element_size_ + (sample_.is_whole() ? 0 : kRunBytes));
}

}  // namespace tensorwell::server
