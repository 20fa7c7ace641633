#ifndef TENSORWELL_TESTS_SERVER_SUPPORT_EVENTUALLY_H_
#define TENSORWELL_TESTS_SERVER_SUPPORT_EVENTUALLY_H_

#include <chrono>
#include <thread>

namespace tensorwell {

// Waits for another thread to make `condition` true. It gives up only after far
// longer than a loaded machine needs.
template <typename Condition>
bool Eventually(const Condition& condition) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_SERVER_SUPPORT_EVENTUALLY_H_
