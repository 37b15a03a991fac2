// These pin the bits; the verdicts show that they are right. If a kernel changes them on purpose,
// give kernels/portable/promise.h a new name too.
#include <algorithm>
#include <map>

#include "suites/answers/script.h"

namespace samebits::answers {

std::string_view known_answer(std::string_view family, Data data) {
  // In the order of kData.
  static const std::map<std::string_view, std::array<std::string_view, kData.size()>> kAnswers{
      {"arithmetic",
       {"e7f9293634a8a288", "a368c7598cbd3bc2", "3b4f9903d2bb1f37", "c6dcb79c4272719e"}},
      {"functions",
       {"234893fa4fc9bae7", "237c37858d7bb270", "7c3325331dcdbf15", "fce2ad14a65ee3a1"}},
      {"activations",
       {"5f552e6098e59a10", "0b57930fb458dc6f", "9384cbfa0ec348b7", "f9aa2409062926fb"}},
      {"reductions",
       {"bd7c57b371c56041", "ff26b738a1cea4f4", "a4eb7e1c6e6b0748", "71efa3f91a013b3c"}},
      {"draws", {"b07e5ce978121eaa", "3c4a4776174e463f", "52c6fd3b13eecfa0", "9efe1c4dd927b5ee"}},
      {"optimizers",
       {"4f873372051879e2", "a5a8942b41ae47d0", "c19b6989f9c7b033", "8a930c0af6742297"}},
      {"products",
       {"765e3ea06513c496", "8cd095314ad9296e", "fe1e2b31962163c4", "6a8d5a580db7a117"}},
      {"convolutions",
       {"88b8816e136cc1ab", "23282ac1269041ca", "51dac92c2c341fd4", "4b38353f8465a1d5"}},
      {"norms", {"9cac45b922db2879", "d2dc31b885f0f812", "67b98affac5fd8f9", "32321a6320820505"}},
      {"losses", {"69ef8c66d2061baf", "71a945551f850395", "d32dc03812e902b6", "fce05269d877417d"}},
      {"scatters",
       {"6aae4857285d4034", "af6f1c4409e99735", "7b96d1b2dec6784d", "5d9804b3b54dc65b"}},
      {"pooling", {"e19c64048783365f", "20abdd359c52b1e7", "f12ee074d879194e", "dd652a72b91917b2"}},
  };
  return kAnswers.at(family).at(
      static_cast<std::size_t>(std::ranges::find(kData, data) - kData.begin()));
}

}  // namespace samebits::answers
