#include "kernels/torch/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <vector>

#include "core/files.h"
#include "core/hash.h"
#include "core/installation.h"
#include "kernels/torch/adapter/isa.h"
#include "kernels/torch/compile.h"

namespace samebits::pytorch {
namespace {

namespace fs = std::filesystem;
using adapter::variable;

constexpr std::size_t kMostFileBytes = std::size_t{1} << 20;
constexpr const char* kMoveCache = "set SAMEBITS_CACHE_DIR to a folder that you can write to";

// Size and time of change, through links; empty if there is no such file.
std::string stamp_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

void add_sources(Hash& hash, Part part) {
  for (const fs::path& file : sources_of(part)) {
    hash.add(file.filename().string()).add(read_file(file, kMostFileBytes));
  }
  hash.add(compile_recipe(part));
}

// Home folders are often shared by machines of several architectures and ages.
std::string system_abi() {
  utsname system{};
  uname(&system);
  std::array<char, 64> libc{};
  confstr(_CS_GNU_LIBC_VERSION, libc.data(), libc.size());
  return fmt::format("{} {}", static_cast<const char*>(system.machine), libc.data());
}

// The first processor's lines of /proc/cpuinfo that name its model and features.
std::string processor_identity() {
  std::string identity = fmt::format("{} {}", getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    for (const char* key : {"vendor_id", "model", "flags", "Features", "CPU "}) {
      if (line.starts_with(key)) identity += line;
    }
  }
  return identity;
}

// Code is loaded from it, so nobody else may have made it or be able to write to it.
fs::path temporary_root() {
  const fs::path named = variable("TMPDIR");
  const fs::path parent = named.is_absolute() && access(named.c_str(), W_OK) == 0 ? named : "/tmp";
  fs::path root = parent / fmt::format("samebits-cache-{}", geteuid());
  mkdir(root.c_str(), S_IRWXU);
  struct stat status{};
  if (lstat(root.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
      (status.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
    return root;
  }
  throw Unavailable(Unavailable::Kind::adapter_failed,
                    fmt::format("there is nowhere to keep compiled code: HOME is not writable, "
                                "and {} is not a private folder of this user",
                                root.string()),
                    kMoveCache);
}

bool can_be_written(fs::path folder) {
  std::error_code ignored;
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  return fs::is_directory(folder, ignored) && access(folder.c_str(), W_OK | X_OK) == 0;
}

}  // namespace

const char* name_of(Part part) {
  constexpr std::array kNames{"the LibTorch adapter", "the hook", "the portable kernels' binding"};
  return kNames.at(static_cast<std::size_t>(part));
}

fs::path cache_root() {
  const fs::path chosen = variable("SAMEBITS_CACHE_DIR");
  if (!chosen.empty()) return fs::absolute(chosen);
  const fs::path shared = variable("XDG_CACHE_HOME");
  if (shared.is_absolute()) return shared / "samebits";  // XDG ignores a relative path
  const fs::path home = variable("HOME");
  return home.empty() ? temporary_root() : fs::absolute(home) / ".cache/samebits";
}

Cache::Cache(const Installation& torch, Part part) : torch_(torch), part_(part) {
  Hash hash;
  hash.add(system_abi()).add(fs::canonical(torch.package).string());
  hash.add(read_file(torch.package / "version.py", kMostFileBytes));
  for (const fs::path& library : libraries_of(torch)) hash.add(stamp_of(library));
  add_sources(hash, part);
  const std::string release =
      torch.version.substr(0, torch.version.find_first_not_of("0123456789."));
  folder_ = cache_root() / fmt::format("torch-{}-{}", release, hash.text());
  if (variable("SAMEBITS_CACHE_DIR").empty() && adapter_stamp().empty() &&
      !can_be_written(folder_)) {
    folder_ = temporary_root() / folder_.filename();
  }
}

fs::path Cache::adapter() const {
  constexpr std::array kFiles{"adapter.so", "hook.so", "binding.so"};
  return folder_ / kFiles.at(static_cast<std::size_t>(part_));
}

std::string Cache::adapter_stamp() const { return stamp_of(adapter()); }

fs::path Cache::facts_file() const {
  Hash hash;
  hash.add(adapter_stamp()).add(processor_identity()).add(torch_.prefix.string());
  hash.add(read_file(data_directory() / "kernels/torch/worker.py", kMostFileBytes));
  // Installing or removing any package changes one of these folders.
  hash.add(stamp_of(torch_.package.parent_path())).add(stamp_of(torch_.prefix / "conda-meta"));
  hash.add(stamp_of("/etc/ld.so.cache"));
  for (const char* name : {"ATEN_CPU_CAPABILITY", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH"}) {
    hash.add(fmt::format("{}={}", name, variable(name)));
  }
  return folder_ / fmt::format("facts-{}.txt", hash.text());
}

bool Cache::gpu_may_be_in_reach() const {
  // NVIDIA's driver on Linux, under WSL and on Jetson.
  constexpr std::array kSigns{"/proc/driver/nvidia", "/dev/nvidiactl", "/dev/dxg", "/dev/nvmap"};
  return !torch_.cuda.empty() &&
         std::ranges::any_of(kSigns, [](const char* path) { return access(path, F_OK) == 0; });
}

std::optional<Facts> Cache::recall() const {
  if (gpu_may_be_in_reach()) return std::nullopt;
  try {
    const std::string text = read_file(facts_file(), kMostFileBytes);
    Facts facts = facts_in(text);
    const std::string check = fact(facts, "check");
    facts.erase("check");
    if (check == Hash().add(facts_text(facts)).text()) return facts;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Cache::remember(const Facts& facts) const {
  if (gpu_may_be_in_reach()) return;
  try {
    const Facts check{{"check", Hash().add(facts_text(facts)).text()}};
    write_file_atomically(facts_file(), facts_text(facts) + facts_text(check));
  } catch (const Error&) {
    return;  // a read-only cache only costs the next run an import
  }
}

std::unique_ptr<Descriptor> Cache::lock() const {
  std::error_code failure;
  fs::create_directories(folder_, failure);
  auto file = std::make_unique<Descriptor>(
      open((folder_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (file->number() < 0) {
    if (!failure) failure.assign(errno, std::generic_category());
    throw Unavailable(Unavailable::Kind::adapter_failed,
                      fmt::format("cannot write to {}: {}", folder_.string(), failure.message()),
                      kMoveCache);
  }
  // A file system without locks only costs double work: each run builds in a folder of its own.
  if (flock(file->number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fmt::print(stderr, "Waiting for another run to compile {}...\n", name_of(part_));
    while (flock(file->number(), LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  return file;
}

std::string Cache::write_log(const std::string& text) const {
  try {
    std::error_code ignored;
    fs::create_directories(folder_, ignored);
    write_file_atomically(log(), text);
    return fmt::format(" (see {})", log().string());
  } catch (const Error&) {
    return "";
  }
}

}  // namespace samebits::pytorch
