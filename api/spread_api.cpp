// What spread/startup/library.py calls. Not a public interface: both come from one installation.
// Each function returns null, or the text of an error, which lasts until this thread calls again.

#include <unistd.h>

#include <functional>
#include <mutex>
#include <utility>

#include "api/recording.h"
#include "spread/nudge.h"
#include "spread/tally.h"

namespace samebits {
namespace {

void change_tally(const char* folder, const std::function<void(spread::Tally&)>& change) {
  static std::mutex mutex;
  static spread::Tally tally;
  static pid_t owner = 0;
  const std::scoped_lock lock(mutex);
  if (std::exchange(owner, getpid()) != getpid()) tally = {};  // a fork counts for itself
  change(tally);
  spread::save_tally(folder, tally);
}

}  // namespace
}  // namespace samebits

extern "C" {

// `count` values in host memory, without gaps.
const char* samebits_spread_nudge(const char* folder, int run, const char* format, std::byte* data,
                                  std::size_t count) {
  using namespace samebits;
  return complaint_of([&] {
    const std::optional<Format> known = format_named(format);
    if (!known) return;
    const std::uint64_t moved = spread::nudge(*known, {data, count * size_of(*known)}, run);
    if (moved == 0) return;
    change_tally(folder, [&](spread::Tally& tally) {
      tally.nudged += moved;
      tally.only_float64 = tally.only_float64 && known == Format::float64;
    });
  });
}

// `format` is empty if the backward pass does not begin at one number.
const char* samebits_spread_pass(const char* folder, int rank, const char* format,
                                 const std::byte* loss) {
  using namespace samebits;
  return complaint_of([&] {
    change_tally(folder, [&](spread::Tally& tally) {
      ++tally.passes;
      tally.rank = rank;
      const std::optional<Format> known = format_named(format);
      if (known && is_float(*known)) tally.add_loss(*known, load(*known, loss));
    });
  });
}
}
