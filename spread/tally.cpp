#include "spread/tally.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "core/error.h"
#include "core/files.h"
#include "core/hash.h"
#include "core/process.h"

namespace samebits::spread {

void Tally::add_loss(Format format, double loss) {
  if (losses++ == 0) first_loss = loss;
  last_loss = loss;
  loss_format = format;
  digest += Hash().add(fmt::format("{}", loss)).value();
}

void save_tally(const std::filesystem::path& folder, const Tally& tally) {
  const std::string name = (folder / fmt::format("{}.tally", getpid())).string();
  const Descriptor file(open(name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (file.number() < 0 || write(file.number(), &tally, sizeof tally) != sizeof tally) {
    throw Error(fmt::format("cannot write {}: {}", name, std::generic_category().message(errno)));
  }
}

std::vector<Tally> read_tallies(const std::filesystem::path& folder) {
  std::vector<Tally> tallies;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".tally") continue;
    const std::string bytes = read_file(entry.path(), sizeof(Tally));
    if (bytes.size() != sizeof(Tally)) continue;  // killed before its first write
    Tally tally;
    std::memcpy(&tally, bytes.data(), sizeof tally);
    if (tally.passes > 0) tallies.push_back(tally);
  }
  std::ranges::sort(tallies, {}, &Tally::rank);
  return tallies;
}

}  // namespace samebits::spread
