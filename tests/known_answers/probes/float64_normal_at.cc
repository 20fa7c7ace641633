// Reads fractions of 34 words each from standard input, and prints the float64
// standard normal of each.
#include <cstdint>
#include <cstdio>
#include <vector>

#include "core/random/normal.h"
#include "tests/support/scripted_words.h"

int main() {
  std::vector<uint32_t> words(34);
  while (std::fread(words.data(), sizeof(uint32_t), words.size(), stdin) ==
         words.size()) {
    double z = 0;
    tensorwell::StandardNormals(
        tensorwell::ScriptedWords(tensorwell::Fractions({words})), 0, {{0, 1}},
        &z);
    std::printf("%.17g\n", z);
  }
}
