// Who ran what: names for runs, and what a backend's record says about it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "reports/report.h"

namespace samebits {

inline constexpr std::string_view kPyTorch = "PyTorch";

// Empty if absent.
std::string fact(const Facts& facts, std::string_view key);

// Namesakes become "node #1" and "node #2".
std::vector<std::string> numbered_apart(std::vector<std::string> names);
// One short, distinct name for each run.
std::vector<std::string> shown_names_of(const Report& report);
// The hardware class: "AMD EPYC, x86_64, 8 x NVIDIA H100".
std::string hardware_of(const RunRecord& run);
// Equal for machines that can stand in for each other: the user's label, or the hardware class.
std::string label_of(const RunRecord& run);
// "2.14.1" and "MKL"; empty without PyTorch.
std::string torch_version_of(const RunRecord& run);
std::string blas_of(const RunRecord& run);

using BackendIndex = std::map<std::string_view, const BackendRecord*>;
BackendIndex backends_by_name(const RunRecord& run);

// By any backend.
bool was_attempted(const CaseRecord& record);

bool is_torch(const BackendRecord& backend);
bool is_simulated(const BackendRecord& backend);
// "simulated A100", once for each model among the run's backends.
std::vector<std::string> simulated_gpus_of(const RunRecord& run);
// Whose kernels these are: kPyTorch on any device, else the backend's promise, else its family.
std::string library_of(const BackendRecord& backend);

// A backend's name taken apart, as in "torch-cpu/avx2/t2" or "torch-cuda/cuda0/tf32-on". Parts
// that it lacks are empty.
struct NameParts {
  std::string instruction_set;
  std::string threads;
  std::string device;
  std::string mode;  // whatever else there is
};
NameParts parts_of(const BackendRecord& backend);

// The name with any thread count above one left open, since that follows the machine's cores.
std::string name_on_any_machine(const BackendRecord& backend);

}  // namespace samebits
