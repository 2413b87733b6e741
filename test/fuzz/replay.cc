// Runs a target on its corpus, without libFuzzer. A corpus has one input on each line, in
// hexadecimal with any spaces, and # comments.
#include <fstream>
#include <string>

#include "test/fuzz/target.h"

int main(int argc, char** argv) {
  fuzz::require(argc == 2, "the one argument is a corpus");
  std::ifstream corpus(argv[1]);
  int replayed = 0;
  for (std::string line; std::getline(corpus, line);) {
    line.resize(std::min(line.size(), line.find('#')));
    std::erase(line, ' ');
    if (line.empty()) continue;
    std::vector<uint8_t> input(line.size() / 2);
    for (size_t i = 0; i < input.size(); ++i) {
      input[i] = std::stoi(line.substr(2 * i, 2), nullptr, 16);
    }
    std::printf("input %d\n", ++replayed);
    std::fflush(stdout);
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
  fuzz::require(replayed > 0, "the corpus has inputs");
}
