#include <exception>
#include <iostream>
#include <map>
#include <string>

#include "absl/strings/numbers.h"
#include "tests/bench/service/drivers.h"

int main(int argc, char** argv) try {
  namespace bench = tensorwell::bench;
  const std::map<std::string, void (*)(double)> drivers = {
      {"wire", bench::Wire},
      {"latency", bench::Latency},
      {"slow-requests", bench::SlowRequests},
      {"soak", bench::Soak},
      {"failover", bench::Failover},
      {"bare-server", [](double) { bench::ServeBareStream(); }}};
  double scale = 1;
  if (argc < 2 || argc > 3 || !drivers.contains(argv[1]) ||
      (argc == 3 &&
       !(absl::SimpleAtod(argv[2], &scale) && scale >= 0.01 && scale <= 1))) {
    std::cerr << "usage: service_bench "
                 "wire|latency|slow-requests|soak|failover [SCALE from "
                 "0.01 to 1]\n";
    return 2;
  }
  drivers.at(argv[1])(scale);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "FAILED: " << error.what() << "\n";
  return 1;
}
