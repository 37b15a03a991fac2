// Follows both sides' random generators. One that differs is a root only once a draw from it is
// seen to reach the training, since libraries draw numbers that nothing uses.
#pragma once

#include <map>

#include "diff/alignment.h"
#include "diff/generator_names.h"
#include "diff/ledger.h"

namespace samebits::diff {

// What has turned out to differ.
enum class Effect : std::uint8_t {
  drawn_tensor,  // one that descends from a random call
  data,          // a batch, by whatever way it was chosen
  order,         // a batch, by a call that was seen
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
    std::string model;         // that it built, if that is known
    bool starts_pass = false;  // over a DataLoader
  };
  struct Track {
    Both<std::uint64_t> states{};
    std::optional<Extra> extra;  // the first draw that one side made alone, from a shared state
    std::optional<Difference> difference;
    bool has_calls = false;
    bool may_choose_data = false;  // it has differed at a draw outside any module
    bool is_explained = false;     // by a root, which may be itself
    // From one state, the same lines took other amounts, as they may for other data.
    bool may_follow_data = false;
    bool has_met_again = false;  // after extra draws, as rejection sampling allows
  };

  Track& track_of(std::string_view name);
  // A sampler's generator stands for the one that gave it its seed.
  Track& chooser_of(const CallPrint& call);
  [[nodiscard]] bool is_resuming(std::size_t side) const;
  [[nodiscard]] Extra extra_draw(std::size_t side, const CallPrint& call) const;
  void describe_extra(std::string_view name, const Extra& extra, Difference& difference) const;
  [[nodiscard]] std::optional<Extra> extra_host_draw(const Items& items) const;
  [[nodiscard]] Difference difference_of(std::string_view name, const Track& track,
                                         const Both<Spot>& spots) const;
  [[nodiscard]] static bool could_have(std::string_view name, const Track& track, Effect effect);

  Ledger& ledger_;
  Steps steps_{};
  std::map<std::string, Track, std::less<>> tracks_;
  Both<std::int64_t> restored_in_{};        // the first step that restored any
  std::string seeder_;                      // which gave the latest seed
  Both<std::set<std::string>> seed_lines_;  // where both took one in an earlier step
  std::vector<Both<Spot>> seeds_;           // where both have taken one in this step
};

}  // namespace samebits::diff
