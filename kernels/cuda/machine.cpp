#include "kernels/cuda/machine.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "core/error.h"

namespace samebits::cuda {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kNvidia = 0x10de;
constexpr unsigned kAmd = 0x1002;

std::optional<std::string> variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

std::vector<fs::path> children(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), fs::directory_iterator()};
}

unsigned read_hex(const fs::path& path) {
  unsigned value = 0;
  std::ifstream(path) >> std::hex >> value;
  return value;
}

// From lines such as "Model:    TITAN V".
std::string read_field(const fs::path& path, const std::string& key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key + ":")) continue;
    return line.substr(std::min(line.find_first_not_of(" \t", key.size() + 1), line.size()));
  }
  return "";
}

// Asks without opening the file, which would wake the GPU.
Access access_to(const fs::path& node) {
  if (access(node.c_str(), R_OK | W_OK) == 0) return Access::open;
  if (errno == EPERM) return Access::fenced;
  return errno == EACCES ? Access::forbidden : Access::absent;
}

// PCI classes: 03xx is display, 0380 display without VGA, and 1200 a processing accelerator.
// AMD's Instinct parts before MI300 share 0380 with some integrated chips, so the ID decides.
bool is_amd_accelerator(unsigned kind, unsigned id) {
  const bool instinct = (id >= 0x66a0 && id <= 0x66af) || (id >= 0x7380 && id <= 0x739f) ||
                        (id >= 0x7400 && id <= 0x741f);
  return kind == 0x1200 || (kind == 0x0380 && instinct);
}

std::optional<Card> card_at(const fs::path& device) {
  const unsigned vendor = read_hex(device / "vendor");
  const unsigned kind = read_hex(device / "class") >> 8;
  const unsigned id = read_hex(device / "device");
  const bool nvidia = vendor == kNvidia && kind >> 8 == 0x03;
  const bool amd = vendor == kAmd && is_amd_accelerator(kind, id);
  // A virtual function is a slice of a card that is listed already.
  if ((!nvidia && !amd) || is_there(device / "physfn")) return std::nullopt;
  std::error_code unbound;
  return Card{.nvidia = nvidia,
              .name = fmt::format("{} {:04x}:{:04x}", nvidia ? "NVIDIA GPU" : "AMD accelerator",
                                  vendor, id),
              .address = device.filename(),
              .device_id = id,
              .driver = fs::read_symlink(device / "driver", unbound).filename()};
}

void add_driver_facts(const fs::path& root, const fs::path& folder, Card& card) {
  const fs::path information = folder / "information";
  const std::string model = read_field(information, "Model");
  const std::string minor = read_field(information, "Device Minor");
  if (card.name.empty()) card.name = "NVIDIA GPU";
  if (!model.empty() && model != "Unknown") card.name = model;
  card.address = folder.filename();
  card.driver = "nvidia";
  card.uuid = read_field(information, "GPU UUID");
  if (minor.empty()) return;
  card.access = access_to(root / "dev" / ("nvidia" + minor));
  const fs::path mig = root / "proc/driver/nvidia/capabilities" / ("gpu" + minor) / "mig";
  card.partitioned = !children(mig).empty();
}

// WSL 2, Jetson boards and sandboxes offer a GPU that is on no PCI bus.
bool has_busless_gpu(const fs::path& root) {
  const auto is_gpu_node = [](const fs::path& node) {
    const std::string name = node.filename();
    const bool numbered = name.starts_with("nvidia") && name.size() > 6 &&
                          name.find_first_not_of("0123456789", 6) == std::string::npos;
    return numbered || name == "nvgpu" || name == "nvhost-gpu";
  };
  const bool wsl = is_there(root / "dev/dxg") && is_there(root / "usr/lib/wsl/lib/libcuda.so.1");
  // With a PCI bus in sight and no GPU on it, such files are leftovers, except on a Jetson.
  const bool blind =
      children(root / "sys/bus/pci/devices").empty() || is_there(root / "etc/nv_tegra_release");
  return wsl || (blind && std::ranges::any_of(children(root / "dev"), is_gpu_node));
}

// The kernel's own /dev is a devtmpfs. The last mount on a path is the one in effect.
bool has_private_dev(const fs::path& root) {
  std::ifstream mounts(root / "proc/self/mounts");
  bool found = false;
  for (std::string line; std::getline(mounts, line);) {
    std::string source;
    std::string point;
    std::string type;
    std::istringstream(line) >> source >> point >> type;
    if (point == "/dev") found = type != "devtmpfs";
  }
  return found;
}

fs::path system_root() {
  std::string root = variable("SAMEBITS_SYSTEM_ROOT").value_or("");
  if (root.empty()) return "/";
  std::error_code ignored;
  if (!fs::is_directory(root, ignored)) throw Error("SAMEBITS_SYSTEM_ROOT is no folder: " + root);
  return root;
}

}  // namespace

Machine read_machine() {
  const fs::path root = system_root();
  std::map<std::string, Card> cards;
  for (const fs::path& device : children(root / "sys/bus/pci/devices")) {
    if (const std::optional<Card> card = card_at(device)) cards[card->address] = *card;
  }
  for (const fs::path& folder : children(root / "proc/driver/nvidia/gpus")) {
    add_driver_facts(root, folder, cards[folder.filename()]);
  }

  Machine machine{.private_dev = has_private_dev(root),
                  .visible_nvidia = variable("CUDA_VISIBLE_DEVICES"),
                  .visible_amd = variable("ROCR_VISIBLE_DEVICES")};
  std::ifstream(root / "sys/module/nvidia/version") >> machine.driver_release;
  if (!machine.visible_amd) machine.visible_amd = variable("HIP_VISIBLE_DEVICES");
  for (auto& [address, card] : cards) {
    if (!card.nvidia) card.access = access_to(root / "dev/kfd");
    machine.cards.push_back(card);
  }
  if (std::ranges::none_of(machine.cards, &Card::nvidia) && has_busless_gpu(root)) {
    machine.cards.push_back({.name = "NVIDIA GPU", .driver = "nvidia", .access = Access::open});
  }
  return machine;
}

}  // namespace samebits::cuda
