// What the program says on its standard streams.
#ifndef TENSORWELL_CLIENT_CLI_TERMINAL_H_
#define TENSORWELL_CLIENT_CLI_TERMINAL_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace tensorwell::cli {

// Writes a command's result to standard output. Here and in Report, what is
// not Printable is escaped.
absl::Status Print(absl::string_view text);

// Writes "tensorwell: MESSAGE" to standard error, as one line.
void Report(absl::string_view message);

// The width of the terminal on a file descriptor, or 0 if it is none.
int TerminalColumns(int descriptor);

// Blocks that fill `share`, from 0 to 1, of `columns`; spaces fill the rest.
std::string Bar(double share, int columns);

// "512 B", "1.5 GiB".
std::string FormatBytes(double bytes);

// A bar on standard error, drawn only if that is a terminal and the work has
// gone on for a moment. It is wiped when it is destroyed.
class Progress {
 public:
  // A total of 0 draws nothing.
  explicit Progress(double total_bytes);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void Advance(uint64_t bytes);

 private:
  double total_;
  double done_ = 0;
  absl::Time start_;
  absl::Time next_drawing_;
  bool drawn_ = false;
};

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_TERMINAL_H_
