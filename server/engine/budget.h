#ifndef TENSORWELL_SERVER_ENGINE_BUDGET_H_
#define TENSORWELL_SERVER_ENGINE_BUDGET_H_

#include <atomic>
#include <cstdint>

namespace tensorwell::server {

// An amount that calls share, such as bytes of memory. Nobody waits for it, so
// it cannot deadlock.
class Budget {
 public:
  explicit Budget(int64_t total) : total_(total) {}

  int64_t total() const { return total_; }
  int64_t used() const { return used_.load(); }

  // One holder's share, returned on destruction. Not safe on several threads.
  class Share {
   public:
    explicit Share(Budget& budget) : budget_(budget) {}
    ~Share() { Release(); }

    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;

    // Sets the share to `amount`, unless growing would leave less than `spare`
    // of the budget free.
    bool TryResize(int64_t amount, int64_t spare = 0) {
      const int64_t growth = amount - amount_;
      int64_t used = budget_.used_.load();
      do {
        if (growth > 0 && growth > budget_.total_ - spare - used) return false;
      } while (!budget_.used_.compare_exchange_weak(used, used + growth));
      amount_ = amount;
      return true;
    }

    void Release() { TryResize(0); }

   private:
    Budget& budget_;
    int64_t amount_ = 0;
  };

 private:
  const int64_t total_;
  std::atomic<int64_t> used_ = 0;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_BUDGET_H_
