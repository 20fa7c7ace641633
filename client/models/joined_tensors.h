// The tensors of a model's parts, such as its shards, as one list.
#ifndef TENSORWELL_CLIENT_MODELS_JOINED_TENSORS_H_
#define TENSORWELL_CLIENT_MODELS_JOINED_TENSORS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "client/formats/tensor.h"

namespace tensorwell {

class JoinedTensors {
 public:
  struct Place {
    size_t part;   // Counted in the order of AddPart.
    size_t index;  // Among that part's tensors.
  };

  // Appends the tensors of the next part, with `prefix` before their names.
  void AddPart(const std::vector<TensorInfo>& tensors,
               const std::string& prefix = "") {
    for (size_t i = 0; i < tensors.size(); ++i) {
      places_.push_back({starts_.size(), i});
      all_.emplace_back(tensors[i]).name.insert(0, prefix);
    }
    starts_.push_back(all_.size() - tensors.size());
  }

  const std::vector<TensorInfo>& all() const { return all_; }

  // From an index into all() to a place, and back.
  Place PlaceOf(size_t index) const { return places_[index]; }
  size_t IndexOf(Place place) const {
    return starts_[place.part] + place.index;
  }

  // Of one flag for each of all(), those of a part.
  std::vector<bool> FlagsOf(size_t part, const std::vector<bool>& flags) const {
    const size_t end =
        part + 1 < starts_.size() ? starts_[part + 1] : all_.size();
    return {flags.begin() + static_cast<ptrdiff_t>(starts_[part]),
            flags.begin() + static_cast<ptrdiff_t>(end)};
  }

 private:
  std::vector<TensorInfo> all_;
  std::vector<Place> places_;   // One for each of all_.
  std::vector<size_t> starts_;  // Of each part, in all_.
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_JOINED_TENSORS_H_
