#include "kernels/cuda/survey.h"

#include <fmt/format.h>

#include <optional>
#include <sstream>

#include "core/error.h"
#include "core/installation.h"
#include "core/process.h"
#include "kernels/portable/promise.h"

namespace samebits::cuda {
namespace {

// Without persistence mode, a driver takes several seconds to wake each GPU.
constexpr std::chrono::minutes kPatience{3};

std::string line_of(std::string_view kind, std::string_view address, const Obstacle& obstacle) {
  return fmt::format("{}\t{}\t{}\t{}\n", kind, address, obstacle.reason, obstacle.remedy);
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

Survey failure(const std::string& what) {
  return {
      .obstacle =
          {.reason = "the CUDA worker " + what,
           .remedy =
               "check nvidia-smi, and that samebits was built on a system no newer than this one"},
      .worker_failed = true};
}

BackendSpec backend_on(std::size_t device, const std::string& family,
                       std::vector<std::string> operations) {
  return {.name = fmt::format("{}/cuda{}", family, device),
          .family = family,
          .worker = {.arguments = {worker_path()}},
          .settings = {{"family", family}, {"device", std::to_string(device)}},
          .operations = std::move(operations),
          .promise = family == kOwnFamily ? portable::kPromise : ""};
}

}  // namespace

std::string to_text(const Survey& survey) {
  std::string text = survey.obstacle.exists() ? line_of("none", "", survey.obstacle) : "";
  for (const SurveyedDevice& device : survey.devices) {
    text += line_of("device", device.address, device.obstacle);
  }
  return text;
}

Survey survey_from_text(const std::string& text) {
  Survey survey;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    std::string kind;
    SurveyedDevice device;
    for (std::string* field :
         {&kind, &device.address, &device.obstacle.reason, &device.obstacle.remedy}) {
      std::getline(fields, *field, '\t');
    }
    // Other lines are a preloaded library's chatter.
    if (kind == "device") survey.devices.push_back(device);
    if (kind == "none") survey.obstacle = device.obstacle;
  }
  return survey.devices.empty() && !survey.obstacle.exists() ? failure("gave no answer") : survey;
}

std::string worker_path() { return (worker_directory() / "samebits-cuda-worker").string(); }

std::string answer_of(const Command& command) {
  std::optional<Process> process;
  try {
    process.emplace(command);
  } catch (const Error& error) {
    throw Error(fmt::format("did not start: {}", error.what()));
  }
  if (!process->wait(kPatience)) throw Error("did not answer in time");
  if (process->succeeded()) return process->output();
  throw Error(fmt::format("{}: {}", process->ending(), first_line(process->errors())));
}

Survey survey_by(const std::string& program) {
  try {
    return survey_from_text(answer_of({.arguments = {program, "--survey"}}));
  } catch (const Error& error) {
    return failure(error.what());
  }
}

Discovery backends_for(const Survey& survey,
                       const std::function<CublasChoice(std::size_t)>& cublas_on) {
  Discovery discovery;
  std::optional<CublasChoice> cublas;  // one for all devices, since they share a process
  const auto skip = [&](const std::string& prefix, const Obstacle& obstacle) {
    discovery.skips.push_back({.family = kOwnFamily,
                               .reason = prefix + obstacle.reason,
                               .remedy = obstacle.remedy,
                               .broken = survey.worker_failed});
  };
  if (survey.obstacle.exists()) skip("", survey.obstacle);
  for (std::size_t index = 0; index < survey.devices.size(); ++index) {
    if (survey.devices[index].obstacle.exists()) {
      skip(fmt::format("cuda{}: ", index), survey.devices[index].obstacle);
      continue;
    }
    discovery.backends.push_back(backend_on(index, kOwnFamily, portable::operation_names()));
    discovery.backends.push_back(backend_on(index, "cub", {"sum"}));
    discovery.backends.push_back(backend_on(index, "cuda-atomic", {"sum"}));
    if (!cublas) cublas = cublas_on(index);
    if (cublas->obstacle.exists()) continue;
    discovery.backends.push_back(backend_on(index, "cublas", {"dot", "matmul"}));
    discovery.backends.back().settings["cublas"] = cublas->path;
  }
  if (cublas && cublas->obstacle.exists()) {
    discovery.skips.push_back(
        {.family = "cublas", .reason = cublas->obstacle.reason, .remedy = cublas->obstacle.remedy});
  }
  return discovery;
}

}  // namespace samebits::cuda
