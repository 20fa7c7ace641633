// Fills a tensor and takes a determinant, without a server.
#include <cstdint>
#include <iostream>

#include "absl/strings/str_join.h"
#include "client/cpp/client.h"
#include "client/cpp/in_process/in_process.h"

namespace {

absl::Status Run() {
  const auto client = tensorwell::InProcessClient();
  if (!client.ok()) return client.status();

  const auto spec = tensorwell::ParseSpec(R"({
    "shape": [2, 2], "dtype": "int32", "seed": 42, "uniform": {"high": 100}
  })");
  if (!spec.ok()) return spec.status();
  int32_t values[4];
  absl::Status filled = client->FillInto(*spec, absl::MakeSpan(values));
  if (!filled.ok()) return filled;
  std::cout << "fill: " << absl::StrJoin(values, " ") << "\n";

  const auto answer =
      client->Det(tensorwell::TensorView::Of<int32_t>({2, 2}, values));
  if (!answer.ok()) return answer.status();
  std::cout << "det: " << answer->exact(0) << "\n";
  return absl::OkStatus();
}

}  // namespace

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
