// Prints the portable operators' answers on each instruction set, and exits 1 unless they and those
// of the kernels beneath are the known ones. It needs only headers, so a cross compiler can build
// it.
#include <fmt/format.h>

#include "suites/answers/script.h"
#include "tests/kernels/native/on_cpu.h"
#include "tests/kernels/native/samples.h"

int main() {
  using namespace samebits;
  bool all_known = true;
  const auto report = [&](std::string_view isa, const std::string& what, std::string_view got,
                          std::string_view known) {
    fmt::print("{} {} {} {}\n", isa, what, got, got == known ? "known" : "UNKNOWN");
    all_known &= got == known;
  };
  for (const cpu::Isa& isa : cpu::supported_isas()) {
    const test::Answers known = test::known_answers();
    for (const auto& [name, got] : test::answers_of(test::OnCpu(isa.name, 1), Layout::contiguous))
      report(isa.name, name, got, known.at(name));
    for (const answers::Family& family : answers::families()) {
      for (const Data data : answers::kData) {
        answers::Script script(family.name, data,
                               data == Data::wide ? Layout::transposed : Layout::contiguous,
                               test::OnCpu(isa.name, 1));
        family.run(script);
        report(isa.name, fmt::format("{}/{}", family.name, name_of(data)), script.answer(),
               answers::known_answer(family.name, data));
      }
    }
  }
  return all_known ? 0 : 1;
}
