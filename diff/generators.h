// Follows both sides' random generators. One that differs is a root only once a draw from it is
// seen to reach the training, since libraries draw numbers that nothing uses.
#pragma once

#include <map>

#include "diff/alignment.h"
#include "diff/ledger.h"

namespace samebits::diff {

// What has turned out to differ.
enum class Effect : std::uint8_t {
  drawn_tensor,  // one that descends from a random call
  data,          // a batch, by whatever way it was chosen
  number,        // a Python number, or a tensor from outside
  anything,
};

class Generators {
 public:
  explicit Generators(Ledger& ledger) : ledger_(ledger) {}

  void begin_step(const Steps& steps);
  // Of two random calls that correspond. Returns whether their generators were in one state.
  bool compare(const Calls& calls);
  void note_unmatched(std::size_t side, const CallPrint& call);
  // After the step's calls.
  void compare_states();
  // Whether some generator that differs could have that effect. Those that could become roots.
  bool explain(Effect effect);
  // The draws of a changed program are no root of their own.
  void excuse_extra_draws(const Spot& spot);
  // A kernel took other numbers from it on each side, so its states can no longer be compared.
  void excuse(std::string_view name);
  // Lists those that differed to no effect.
  void finish();

 private:
  struct Extra {
    std::size_t side;
    Spot spot;
    std::string operation;
  };
  struct Track {
    Both<std::uint64_t> states{};
    std::optional<Extra> extra;  // the first draw that one side made alone, from a shared state
    std::optional<Difference> difference;
    bool has_calls = false;
    bool may_choose_data = false;  // it has differed at a draw outside any module
    bool is_explained = false;     // by a root, which may be itself
  };

  Track& track_of(std::string_view name);
  [[nodiscard]] std::optional<Extra> extra_host_draw(const Items& items) const;
  [[nodiscard]] Difference difference_of(std::string_view name, const Track& track,
                                         const Both<Spot>& spots) const;
  [[nodiscard]] static bool could_have(std::string_view name, const Track& track, Effect effect);

  Ledger& ledger_;
  Steps steps_{};
  std::map<std::string, Track, std::less<>> tracks_;
};

// "PyTorch's generator"
std::string generator_text(std::string_view name);
std::string seeding_remedy(std::string_view name);
// How to carry it through a checkpoint.
std::string restoring_remedy(std::string_view name);
// Python's and NumPy's, which a framework's calls do not draw from.
bool is_host_generator(std::string_view name);

}  // namespace samebits::diff
