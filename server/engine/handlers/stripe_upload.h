#ifndef TENSORWELL_SERVER_ENGINE_HANDLERS_STRIPE_UPLOAD_H_
#define TENSORWELL_SERVER_ENGINE_HANDLERS_STRIPE_UPLOAD_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "core/check/sample.h"
#include "server/engine/handlers/upload.h"

namespace tensorwell::server {

// Elements that one task examines.
struct Stripe {
  std::vector<Run> runs;
  std::vector<std::byte> elements;  // Those of the runs, back to back.
  int64_t count = 0;
};

// Keeps the sampled elements of a tensor that comes in pieces, and hands them
// out in stripes.
class StripeUpload {
 public:
  // All stripes but the last have `stripe_elements`.
  StripeUpload(Shape shape, const DTypeInfo& type, check::Sample sample,
               int64_t stripe_elements);

  absl::Status Add(const v1::Tensor& piece);
  absl::Status CheckComplete() const { return upload_.CheckComplete(); }

  // Nothing if more pieces must come first, or all is handed out.
  std::optional<Stripe> Take();

  // The most memory that a stripe takes.
  int64_t stripe_bytes() const;

 private:
  void Keep(Run run, const std::byte* elements);

  Upload upload_;
  const int element_size_;
  const check::Sample sample_;
  const int64_t stripe_elements_;
  int64_t left_to_keep_;
  Stripe open_;
  std::deque<Stripe> full_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_HANDLERS_STRIPE_UPLOAD_H_
