#include "diff/random_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "diff/readings.h"
#include "record/simulated_gpu.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

// The operators whose kernels verdict/hardware/cuda_random.h describes. Attention's dropout and
// the draws whose law varies from element to element are laid out otherwise.
constexpr std::array<std::string_view, 16> kSweepingOperators{
    "native_dropout", "_fused_dropout", "bernoulli_.float", "bernoulli.p",
    "uniform_",       "rand",           "rand_like",        "normal_",
    "randn",          "randn_like",     "random_",          "randint",
    "randint_like",   "exponential_",   "cauchy_",          "log_normal_"};

bool is_simulated(const MadeCall& made) {
  return made.call->draw->generator == record::kSimulatedGenerator;
}

bool is_on_gpu(const MadeCall& made) {
  return is_simulated(made) || made.call->device.starts_with("cuda");
}

const char* gpu_text(const MadeCall& made) { return is_simulated(made) ? "simulated GPU" : "GPU"; }

bool is_dropout(const CallPrint& call) {
  return call.operation.find("dropout") != std::string::npos ||
         call.within.find("dropout") != std::string::npos;
}

bool sweeps(const CallPrint& call) {
  const std::string_view name = call.operation.substr(call.operation.rfind(':') + 1);
  return std::ranges::count(kSweepingOperators, name) > 0 ||
         std::ranges::count(kSweepingOperators, name.substr(0, name.find('.'))) > 0;
}

std::optional<CudaGrid> grid_behind(const MadeCall& made) {
  if (is_simulated(made)) {
    const std::string& gpu = made.heading->simulated_gpu;
    return gpu.empty() ? std::nullopt : std::optional(record::simulated_grid(gpu));
  }
  if (made.step->devices == nullptr) return std::nullopt;
  const auto device = made.step->devices->find(made.call->device);
  return device == made.step->devices->end() ? std::nullopt : cuda_grid_in(device->second.hardware);
}

// Of a form such as "float32 32x128", with the width that PyTorch gives a dense, aligned tensor.
CudaLayout layout_in(std::string_view form, const CallPrint& call) {
  const std::size_t space = std::min(form.find(' '), form.size());
  CudaLayout layout{.elements = 1};
  const char* const end = form.data() + form.size();
  for (const char* at = form.data() + space; at != end;) {
    std::uint64_t extent = 1;
    at = std::from_chars(at + 1, end, extent).ptr;
    layout.elements *= extent;
  }
  const std::optional<Format> format = format_named(form.substr(0, space));
  if (format && call.operation.ends_with("_dropout") && call.within != "aten::dropout_") {
    layout.width = cuda_dropout_width(*format, layout.elements, 0);
  }
  return layout;
}

std::string layout_remedy(const CallPrint& call) {
  return is_dropout(call)
             ? "Where the bits must agree, draw the mask on the CPU: x * (torch.rand(x.shape) >= "
               "p).to(x.device) / (1 - p). Or use one model of GPU on both sides."
             : "Where the bits must agree, draw on the CPU and then move the tensor with "
               ".to(device). Or use one model of GPU on both sides.";
}

// A tensor with gaps, or a misaligned one, is taken fewer elements at a time.
std::optional<std::uint64_t> narrowed_parting(CudaLayout& layout, const Both<CudaGrid>& grids) {
  while (layout.width > 1 && !layout.parting(grids[0], grids[1])) layout.width /= 2;
  return layout.parting(grids[0], grids[1]);
}

bool explain_grids(const Both<MadeCall>& calls, Difference& difference) {
  const CallPrint& a = *calls[0].call;
  const CallPrint& b = *calls[1].call;
  const Both<std::optional<CudaGrid>> known{grid_behind(calls[0]), grid_behind(calls[1])};
  const Both<std::span<const TensorPrint>> outputs{calls[0].step->outputs(a),
                                                   calls[1].step->outputs(b)};
  if (!known[0] || !known[1] || a.draw->before != b.draw->before || !sweeps(a) || !sweeps(b) ||
      (a.operation == b.operation && a.arguments != b.arguments) || outputs[0].empty() ||
      outputs[1].empty() || outputs[0][0].form != outputs[1][0].form) {
    return false;
  }
  const Both<CudaGrid> grids{*known[0], *known[1]};
  CudaLayout layout = layout_in(outputs[0][0].form, a);
  const std::optional<std::uint64_t> element = narrowed_parting(layout, grids);
  // Dropout's last result is its mask, which its input does not change.
  const bool same_draws = outputs[0].back().hash == outputs[1].back().hash;
  if (!element || (same_draws && a.draw->after == b.draw->after)) return false;

  difference.tensor =
      fmt::format("the {}, {}", is_dropout(a) ? "mask" : "draws", outputs[0].back().form);
  difference.detail = fmt::format(
      "The generators are in one state, but A's {} has {} and B's {} has {}. ", gpu_text(calls[0]),
      record::grid_text(grids[0]), gpu_text(calls[1]), record::grid_text(grids[1]));
  if (same_draws) {
    difference.detail += "These draws agree, but use up different amounts, so later ones differ.";
  } else {
    difference.detail +=
        fmt::format("So they hand the numbers out differently from element {} of {} on{}.",
                    with_commas(*element), with_commas(layout.elements),
                    layout.width > 1 ? " (sooner if the tensor has gaps or is misaligned)" : "");
    difference.figures["element"] = std::to_string(*element);
  }
  difference.figures["elements"] = std::to_string(layout.elements);
  difference.figures["a_multiprocessors"] = std::to_string(grids[0].multiprocessors);
  difference.figures["b_multiprocessors"] = std::to_string(grids[1].multiprocessors);
  return true;
}

// The states of two kinds of generator cannot be compared. But torch.manual_seed seeds both, so the
// CPU's tells whether the seeds were equal.
bool are_seeded_alike(const Both<MadeCall>& calls) {
  Both<const Reading*> starts{};
  for (const std::size_t side : {0, 1}) {
    const Step& step = *calls[side].step;
    const Item* own = find_item(step, Role::generator, calls[side].call->draw->generator);
    if (own != nullptr && own->seeding == record::Seeding::none) return false;
    starts[side] = earliest(find_item(step, Role::generator, "torch"));
  }
  return starts[0] != nullptr && starts[1] != nullptr && starts[0]->hash == starts[1]->hash;
}

bool explain_kinds(const Both<MadeCall>& calls, Difference& difference) {
  if (!are_seeded_alike(calls)) return false;
  const std::size_t gpu = is_on_gpu(calls[0]) ? 0 : 1;
  difference.detail = fmt::format(
      "{} draws these numbers on a {} and {} on the CPU, whose generators give different numbers "
      "for one seed.",
      kSideNames[gpu], gpu_text(calls[gpu]), kSideNames[1 - gpu]);
  return true;
}

}  // namespace

bool explain_layout(const Both<MadeCall>& calls, Difference& difference) {
  const auto gpus = std::ranges::count_if(calls, is_on_gpu);
  if (gpus == 0 || !(gpus == 2 ? explain_grids : explain_kinds)(calls, difference)) return false;
  difference.verdict = Verdict::state;
  difference.cause = "rng-layout";
  difference.detail += " That is hardware, not a mistake.";
  difference.remedy = layout_remedy(*calls[0].call);
  difference.wants_portable = {true, true};
  return true;
}

}  // namespace samebits::diff
