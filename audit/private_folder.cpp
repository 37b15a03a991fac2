#include "audit/private_folder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/error.h"
#include "core/interrupt.h"

namespace samebits::audit {

PrivateFolder::PrivateFolder(std::string_view purpose) : owner_(getpid()) {
  const char* variable = std::getenv("TMPDIR");
  const std::filesystem::path parent = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  std::string name = absolute(parent / fmt::format("samebits-{}-XXXXXX", purpose)).string();
  const Leftovers leftovers;
  if (mkdtemp(name.data()) == nullptr) {
    throw Error(fmt::format("cannot make a temporary folder in {}: {}", parent.string(),
                            std::generic_category().message(errno)));
  }
  path_ = name;
  leftovers.paths.insert(path_);
}

PrivateFolder::~PrivateFolder() {
  if (getpid() != owner_) return;
  const Leftovers leftovers;
  std::error_code ignored;
  remove_all(path_, ignored);
  leftovers.paths.erase(path_);
}

}  // namespace samebits::audit
