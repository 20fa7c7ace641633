#include "client/cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/io/output.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace tensorwell::cli {
namespace {

constexpr absl::Duration kQuietStart = absl::Milliseconds(500);
constexpr absl::Duration kFrame = absl::Milliseconds(100);
constexpr char kWipeLine[] = "\r\x1b[K";

}  // namespace

absl::Status Print(absl::string_view text) {
  const std::string shown = PrintableLines(text);
  return WriteFile("-",
                   [&](ByteSink& out) { return out.Write(AsBytes(shown)); });
}

void Report(absl::string_view message) {
  absl::FPrintF(stderr, "tensorwell: %s\n", Printable(message));
}

int TerminalColumns(int descriptor) {
  winsize size = {};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

std::string Bar(double share, int columns) {
  constexpr const char* kEighths[] = {" ", "▏", "▎", "▍", "▌",
                                      "▋", "▊", "▉", "█"};
  const auto eighths = static_cast<int>(std::ceil(share * columns * 8));
  std::string bar;
  for (int i = 0; i < columns; ++i) {
    bar += kEighths[std::clamp(eighths - 8 * i, 0, 8)];
  }
  return bar;
}

std::string FormatBytes(double bytes) {
  if (bytes < 1024) return absl::StrFormat("%.0f B", bytes);
  const int power = std::min(std::ilogb(bytes) / 10, 6);
  return absl::StrFormat("%.1f %ciB", std::ldexp(bytes, -10 * power),
                         " KMGTPE"[power]);
}

Progress::Progress(double total_bytes)
    : total_(total_bytes),
      start_(absl::Now()),
      next_drawing_(total_bytes > 0 && isatty(STDERR_FILENO) != 0
                        ? start_ + kQuietStart
                        : absl::InfiniteFuture()) {}

Progress::~Progress() {
  if (drawn_) std::fputs(kWipeLine, stderr);
}

void Progress::Advance(uint64_t bytes) {
  done_ += static_cast<double>(bytes);
  const absl::Time now = absl::Now();
  if (now < next_drawing_ || done_ == 0) return;
  next_drawing_ = now + kFrame;
  drawn_ = true;
  const double share = std::min(done_ / total_, 1.0);
  const absl::Duration spent = now - start_;
  const std::string figures = absl::StrFormat(
      "%3.0f%% of %s  %s/s  %s left", 100 * share, FormatBytes(total_),
      FormatBytes(done_ / absl::ToDoubleSeconds(spent)),
      absl::FormatDuration(
          absl::Ceil(spent * (1 / share - 1), absl::Seconds(1))));
  // A line that wrapped could not be wiped.
  constexpr int kFigureColumns = 52;
  const int columns = TerminalColumns(STDERR_FILENO) - 1;
  const int bar = std::min(columns - kFigureColumns, 40);
  absl::FPrintF(stderr, "%s%s%s", kWipeLine,
                bar > 0 ? "│" + Bar(share, bar) + "│ " : "",
                figures.substr(0, std::clamp(columns, 0, kFigureColumns - 3)));
}

}  // namespace tensorwell::cli
