// Our readers, each as a function of any bytes, for libFuzzer and for the mutation test alike.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace samebits::fuzz {

struct Target {
  std::string_view name;
  // Reads the bytes, and uses what it read. Returns false if the reader refused them with an
  // Error. Any exception that leaves it is a fault.
  bool (*accepts)(std::string_view bytes);
  std::vector<std::string> (*seeds)();  // all of which it accepts
};

std::span<const Target> targets();

}  // namespace samebits::fuzz
