// What a generator's name says of it: whose it is, and how to seed and restore it.
#pragma once

#include <string>
#include <string_view>

namespace samebits::diff {

// "PyTorch's generator"
std::string generator_text(std::string_view name);
std::string seeding_remedy(std::string_view name);
// How to carry it through a checkpoint.
std::string restoring_remedy(std::string_view name);
// Python's and NumPy's, which a framework's calls do not draw from.
bool is_host_generator(std::string_view name);

}  // namespace samebits::diff
