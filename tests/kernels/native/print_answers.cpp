// Prints the portable kernels' answers on each instruction set, and exits 1 unless they are the
// known ones. It needs no library but headers, so a cross compiler can build it.
#include <fmt/format.h>

#include "tests/kernels/native/on_cpu.h"
#include "tests/kernels/native/samples.h"

int main() {
  using namespace samebits;
  using namespace samebits::test;
  bool all_known = true;
  for (const cpu::Isa& isa : cpu::supported_isas()) {
    const auto report = [&](const Answers& answers, const Answers& known) {
      for (const auto& [name, got] : answers)
        fmt::print("{} {} {} {}\n", isa.name, name, got, got == known.at(name) ? "known" : "NEW");
      all_known &= answers == known;
    };
    report(answers_of(OnCpu(isa.name, 1), Layout::contiguous), known_answers());
    for (const Layout layout : {Layout::contiguous, Layout::transposed})
      report(operator_answers_of(OnCpu(isa.name, 1), layout), known_operator_answers());
  }
  return all_known ? 0 : 1;
}
