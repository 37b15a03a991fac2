// What the CUDA runtime can reach. The worker finds out, so that samebits itself never loads CUDA.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/backend.h"

namespace samebits::cuda {

inline constexpr const char* kOwnFamily = "samebits-cuda";

struct Obstacle {
  std::string reason;  // empty if there is none
  std::string remedy;

  [[nodiscard]] bool exists() const { return !reason.empty(); }
  bool operator==(const Obstacle&) const = default;
};

struct SurveyedDevice {
  std::string address;  // PCI
  Obstacle obstacle;

  bool operator==(const SurveyedDevice&) const = default;
};

struct Survey {
  std::vector<SurveyedDevice> devices;  // in CUDA's order
  Obstacle obstacle;                    // why there are none
  bool worker_failed = false;

  bool operator==(const Survey&) const = default;
};

struct CublasChoice {
  std::string path;
  std::string version;
  Obstacle obstacle;  // why there is none
};

// The worker's answer: a line of tab-separated fields for each device or obstacle.
std::string to_text(const Survey& survey);
Survey survey_from_text(const std::string& text);

std::string worker_path();
// The worker's output. Throws an Error that completes "the CUDA worker ...".
std::string answer_of(const Command& command);
// Runs `PROGRAM --survey`. Its failure becomes the obstacle.
Survey survey_by(const std::string& program);
// The build picks toolkit_present.cpp or toolkit_absent.cpp.
Survey survey_devices();
// Of the toolkit that the worker was built with; empty if it was not built.
std::string toolkit_version();

// A backend of each family for each usable device, and a Skip for each obstacle.
// `cublas_on` is asked only if there is such a device, and is given its number.
Discovery backends_for(const Survey& survey,
                       const std::function<CublasChoice(std::size_t)>& cublas_on);

}  // namespace samebits::cuda
