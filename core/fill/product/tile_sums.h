#ifndef TENSORWELL_CORE_FILL_PRODUCT_TILE_SUMS_H_
#define TENSORWELL_CORE_FILL_PRODUCT_TILE_SUMS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/fill/product/estimator.h"
#include "core/fill/product/exact_sum.h"

namespace tensorwell::product {

// Decides something from each sum of a tile, such as how it rounds.
class SumConsumer {
 public:
  virtual ~SumConsumer() = default;

  // Settles those sums of a row that are `open` and whose estimates are close
  // enough, and clears their flags. It must settle all that are not finite.
  virtual void Offer(int64_t row, absl::Span<const Estimate> estimates,
                     absl::Span<uint8_t> open) = 0;

  // Settles a sum that Offer has left open, from its exact value.
  virtual void Take(int64_t row, int64_t column, const LeadingBits& sum) = 0;
};

// Computes each sum of a tile as precisely as a SumConsumer needs it: by a
// plain estimate, by a refined one if many are left, and the rest exactly. For
// one thread, and one tile after another.
class TileSums {
 public:
  // The most memory that it holds.
  static int64_t BytesFor(TileSize size, int64_t depth);

  explicit TileSums(const Factors& factors)
      : factors_(factors), estimator_(factors) {}

  // Once it is cancelled, some sums stay unsettled.
  void Settle(const Tile& tile, bool with_magnitudes, SumConsumer& consumer);

  // For the consumer to ask about the tile.
  const Estimator& estimator() const { return estimator_; }

 private:
  struct Place {
    int64_t row;
    int64_t column;
  };

  // Returns how many sums stay open that a better estimate might settle.
  int64_t OfferEstimates(const Tile& tile, SumConsumer& consumer);
  void SettleOpenSums(const Tile& tile, SumConsumer& consumer);
  void SettleExactly(const Tile& tile, absl::Span<const Place> places,
                     SumConsumer& consumer);

  const Factors& factors_;
  Estimator estimator_;
  std::vector<uint8_t> open_;  // A flag for each sum.
  std::vector<Estimate> estimates_;
  std::vector<ExactSum> sums_;
  std::vector<Dyadic> numbers_;
  std::vector<std::byte> raw_;
};

}  // namespace tensorwell::product

#endif  // TENSORWELL_CORE_FILL_PRODUCT_TILE_SUMS_H_
