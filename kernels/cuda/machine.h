// The GPUs that Linux knows of, read from /sys, /proc and /dev. No driver is needed or woken.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace samebits::cuda {

// This process's access to the GPU's file in /dev.
enum class Access : unsigned char {
  open,
  absent,
  fenced,     // refused by a device cgroup, as Slurm and container runtimes set up
  forbidden,  // refused by the file's permissions
};

struct Card {
  bool nvidia = true;  // else an AMD accelerator
  std::string name;
  std::string address;  // empty where the GPU is not seen on a PCI bus
  unsigned device_id = 0;
  std::string driver;  // the kernel module bound to it, if any
  std::string uuid;
  bool partitioned = false;  // into MIG instances
  Access access = Access::absent;
};

struct Machine {
  std::vector<Card> cards;     // by address
  std::string driver_release;  // NVIDIA's, as in "580.65.06"; empty if none is loaded
  // /dev was put together for this process, as in a container, so what it lacks was withheld.
  bool private_dev = false;
  std::optional<std::string> visible_nvidia;  // CUDA_VISIBLE_DEVICES
  std::optional<std::string> visible_amd;     // ROCR_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES
};

// Below SAMEBITS_SYSTEM_ROOT, or else /.
Machine read_machine();

}  // namespace samebits::cuda
