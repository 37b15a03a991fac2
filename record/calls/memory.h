// What a recording knows of one storage.
#pragma once

#include <vector>

#include "record/calls/exchange.h"
#include "record/calls/origin.h"
#include "record/calls/views.h"

namespace samebits::record {

// Which elements of a new storage have been written, while some have not.
class Coverage {
 public:
  // Returns whether all now are.
  bool add(const View& view);
  [[nodiscard]] bool has(const View& view) const;

 private:
  std::vector<std::uint8_t> written_;
  std::int64_t element_bytes_ = 0;
  std::int64_t missing_ = 0;
  std::uint64_t last_ = 0;  // the geometry, which is all that is kept of a huge storage
};

// The view through which a storage was last written whole.
struct WholeView {
  static constexpr int kMostDimensions = 6;

  WholeView() = default;
  WholeView(const View& view, std::uint64_t hash);
  // `other` is any view of the same storage. Needs a hash.
  [[nodiscard]] View within(View other) const;

  std::uint64_t geometry = 0;
  std::uint64_t hash = 0;  // 0 if it cannot be read again

 private:
  View view_;
  std::array<std::int64_t, kMostDimensions> shape_{}, strides_{};
};

struct Memory {
  enum class Content : std::uint8_t {
    outside,    // a view's recipe is its hash
    made,       // it follows from the lineage and the view's geometry
    unwritten,  // the same, for the views that the coverage has
  };
  struct Hashed {
    std::uint64_t geometry = 0;
    std::uint64_t hash = 0;
    std::uint64_t epoch = 0;  // the Ledger's, when it was last known to hold
  };

  std::uint64_t serial = 0;  // no other storage ever has it
  std::int64_t bytes = 0;
  Content content = Content::outside;
  Lineage lineage{.descent = {.outside = true}};
  WholeView whole;
  Coverage coverage;
  std::array<Hashed, 4> hashes;  // the latest first
  std::uint64_t checked_epoch = 0;
  std::uint64_t sketched_hash = 0;
  Sketch sketch;
  bool exposed = false;  // a collective has had it

  // The rest is the Scribe's. Steps are numbered by its stamps.
  bool is_state = false;
  bool made_in_module = false;
  bool is_modelled = false;  // as an Origin is
  std::uint64_t used_in = 0;
  std::uint64_t written_in_optimizer = 0;
  std::optional<Origin> origin;  // what a module made it of, if that came from outside
  std::uint64_t found_in = 0;
  std::uint64_t found_geometry = 0;
  Reading found;  // before the training changed it in that step
};

}  // namespace samebits::record
