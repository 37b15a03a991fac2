#include "audit/options.h"

#include "core/files.h"
#include "core/packet.h"

namespace samebits::audit {
namespace {

constexpr std::size_t kMostOptionBytes = std::size_t{1} << 20;

std::string whole_path(const std::filesystem::path& path) {
  return path.empty() ? "" : absolute(path).string();
}

}  // namespace

void leave_options(const std::filesystem::path& folder, const Options& options) {
  write_file_atomically(folder / "options", Packer()(std::int64_t{options.all ? 1 : 0},
                                                     whole_path(options.calls.value_or("")),
                                                     whole_path(options.reproducers))
                                                .bytes());
}

Options options_in(const std::filesystem::path& folder) {
  const std::string bytes = read_file(folder / "options", kMostOptionBytes);
  Unpacker packet(bytes);
  Options options{.all = packet.integer() != 0};
  if (const std::string calls = packet.text(); !calls.empty()) options.calls = calls;
  options.reproducers = packet.text();
  return options;
}

}  // namespace samebits::audit
