#ifndef TENSORWELL_CORE_FILL_MATRIX_CACHE_H_
#define TENSORWELL_CORE_FILL_MATRIX_CACHE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace tensorwell {

// Matrices that can only be made whole, kept so that the chunks and threads
// that read parts of one make it once. It keeps the last few, or all for a spec
// that goes back and forth between them.
class MatrixCache {
 public:
  struct Entry {
    std::once_flag made;
    std::vector<std::byte> bytes;
  };

  MatrixCache(int64_t matrices, int64_t matrix_bytes);

  // How many it keeps at first, beside those in use.
  int64_t few() const { return few_; }

  // Only while specs are being compiled.
  void KeepAll() { keeps_all_ = true; }
  // The memory that KeepAll has added.
  double HeldBytes() const { return keeps_all_ ? bytes_of_all_ : 0; }

  // The entry of a matrix, which may have yet to be made. Safe on many threads.
  std::shared_ptr<Entry> At(int64_t matrix);

 private:
  struct Slot {
    std::shared_ptr<Entry> entry;
    int64_t last_use = 0;
  };

  void MakeRoom();

  const int64_t few_;
  const double bytes_of_all_;
  bool keeps_all_ = false;
  std::mutex mutex_;  // Guards all below.
  std::map<int64_t, Slot> slots_;
  int64_t uses_ = 0;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_MATRIX_CACHE_H_
