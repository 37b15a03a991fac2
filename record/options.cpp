#include "record/options.h"

#include <algorithm>

#include "core/files.h"
#include "core/packet.h"

namespace samebits::record {
namespace {

constexpr std::size_t kMostOptionBytes = std::size_t{1} << 20;

}  // namespace

bool Options::judges_all_of(std::int64_t step) const {
  return std::ranges::any_of(
      judged_steps, [&](const auto& range) { return range.first <= step && step <= range.second; });
}

void leave_options(const std::filesystem::path& folder, const Options& options) {
  Packer packet;
  packet(absolute(options.trace).string(), static_cast<std::int64_t>(options.trace_id),
         absolute(options.working_folder).string(), std::int64_t{options.sample ? 1 : 0},
         std::int64_t{options.keep_values ? 1 : 0}, options.simulated_gpu);
  for (const auto& [first, last] : options.judged_steps) packet(first, last);
  write_file_atomically(folder / "options", packet.bytes());
}

Options options_in(const std::filesystem::path& folder) {
  const std::string bytes = read_file(folder / "options", kMostOptionBytes);
  Unpacker packet(bytes);
  Options options{.trace = packet.text(),
                  .trace_id = static_cast<std::uint64_t>(packet.integer()),
                  .working_folder = packet.text(),
                  .sample = packet.integer() != 0,
                  .keep_values = packet.integer() != 0,
                  .simulated_gpu = packet.text()};
  while (!packet.at_end()) {
    const std::int64_t first = packet.integer();
    options.judged_steps.emplace_back(first, packet.integer());
  }
  return options;
}

}  // namespace samebits::record
