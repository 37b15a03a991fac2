// Measures and replays Adam and AdamW, step by step: m, v, the square root and the update.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/error.h"
#include "verdict/replay/adam_fit.h"
#include "verdict/replay/adam_probes.h"
#include "verdict/replay/adder.h"
#include "verdict/replay/study.h"

namespace samebits::replay {
namespace {

using Vector = std::vector<double>;

constexpr std::size_t kMostElements = std::size_t{1} << 21;

// The sign of a zero counts here: it can be all that fusing changes.
bool same_bits(double a, double b) {
  return same_value(a, b) && (a != 0 || std::signbit(a) == std::signbit(b));
}

// One call and its result, as numbers.
struct Sample {
  explicit Sample(const Observation& seen)
      : forms(seen.call),
        p(seen.call.input("p").values()),
        g(seen.call.input("g").values()),
        old{seen.call.input("m").values(), seen.call.input("v").values()},
        next{values_of(seen.outputs, "m", p.size()), values_of(seen.outputs, "v", p.size())},
        next_p(values_of(seen.outputs, "p", p.size())),
        radicand(next[1]) {
    if (!seen.call.has_input("v_max")) return;
    old_max = seen.call.input("v_max").values();
    radicand = values_of(seen.outputs, "v_max", p.size());
  }

  AdamForms forms;
  Vector p;
  Vector g;
  std::array<Vector, 2> old;  // m and v
  std::array<Vector, 2> next;
  Vector next_p;
  Vector radicand;  // v, or its maximum
  Vector old_max;
  Vector library_root;  // empty unless the backend has a `sqrt`, and it is not correctly rounded
  std::unique_ptr<Sample> twin;  // its root_probe(), if that was run
};

// Where the square root comes from. The last two allow either neighbour of the exact root: the
// one that also gives the twin's bits, or any.
enum class Root : std::uint8_t { exact, library, twin, nearly };

// Fits the forms to the probes, which come first, and to the call itself.
class Fitting {
 public:
  Fitting(const std::vector<Sample>& samples, Format format)
      : samples_(samples),
        forms_(samples.front().forms),
        grid_(grid_of(format)),
        size_(samples.front().p.size()) {}

  std::optional<Fit> moment(bool second) {
    const std::vector<MomentForm> forms = forms_.moment_forms(second);
    const auto fits = [&](std::size_t form, std::size_t i) {
      return std::ranges::all_of(samples_, [&](const Sample& s) {
        return same_bits(grid_.round(moment_of(s, forms[form], second, i)), s.next.at(second)[i]);
      });
    };
    const auto wording = [&](std::size_t form) { return forms_.wording(forms[form], second); };
    std::optional<Fit> fit = fit_forms({forms.size(), wording, fits}, size_);
    if (fit) moments_.at(second) = forms[fit->body];
    return fit;
  }

  [[nodiscard]] std::optional<Fit> update(Root root) {
    const std::vector<UpdateForm> forms = forms_.update_forms();
    const auto fits = [&](std::size_t form, std::size_t i) {
      return std::ranges::all_of(
          samples_, [&](const Sample& s) { return gives_parameter(s, forms[form], root, i); });
    };
    const auto wording = [&](std::size_t form) { return forms_.wording(forms[form]); };
    std::optional<Fit> fit = fit_forms({forms.size(), wording, fits}, size_);
    if (fit) update_ = forms[fit->body];
    return fit;
  }

  // The parameters that a correctly rounded root would have changed, each after its index.
  [[nodiscard]] Vector marks_of_root(const Sample& s, Root root) const {
    Vector marks;
    for (std::size_t i = 0; i < size_ && root != Root::exact; ++i) {
      if (gives_parameter(s, update_, Root::exact, i) || !gives_parameter(s, update_, root, i))
        continue;
      marks.insert(marks.end(), {static_cast<double>(i), s.next_p[i]});
    }
    return marks;
  }

 private:
  static double moment_of(const Sample& s, const MomentForm& form, bool second, std::size_t i) {
    return s.forms.moment(form, second, s.old.at(second)[i], s.g[i], s.p[i]);
  }

  [[nodiscard]] double unrounded(const Sample& s, Fusion fusion, bool second, std::size_t i) const {
    MomentForm form = moments_.at(second);
    form.style.fusion = form.decay = fusion == Fusion::unfused ? fusion : Fusion::fused;
    return moment_of(s, form, second, i);
  }

  [[nodiscard]] bool gives_parameter(const Sample& s, const UpdateForm& form, Root root,
                                     std::size_t i) const {
    double m = s.next[0][i];
    double v = s.radicand[i];
    if (form.unrounded_moments) {
      m = unrounded(s, form.style.fusion, false, i);
      const double own = unrounded(s, form.style.fusion, true, i);
      v = s.old_max.empty() || own >= s.old_max[i] ? own : v;
    }
    const auto gives = [&](double r) {
      return same_bits(grid_.round(s.forms.parameter(form, s.p[i], m, r)), s.next_p[i]);
    };
    const double radicand = s.forms.radicand(form, v);
    if (root == Root::library) {
      return same_value(radicand, s.radicand[i]) && gives(s.library_root[i]);
    }
    const double exact = s.forms.root(form, radicand);
    if (root == Root::exact) return gives(exact);
    const auto gives_twin = [&](double r) {
      const Sample& twin = *s.twin;
      return same_value(radicand, twin.forms.radicand(form, twin.radicand[i])) &&
             same_bits(grid_.round(twin.forms.parameter(form, twin.p[i], m, r)), twin.next_p[i]);
    };
    return std::ranges::any_of(
        std::array{exact, exact + grid_.ulp(exact), exact - grid_.ulp(std::nextafter(exact, 0.0))},
        [&](double r) { return gives(r) && (root == Root::nearly || gives_twin(r)); });
  }

  const std::vector<Sample>& samples_;
  const AdamForms& forms_;
  Grid grid_;
  std::size_t size_;
  std::array<MomentForm, 2> moments_{};
  UpdateForm update_;
};

Vector exact_roots(Vector values, Format format) {
  for (double& value : values) value = grid_of(format).round(std::sqrt(value));
  return values;
}

// One call takes the radicands of all the samples.
void ask_for_roots(std::vector<Sample>& samples, Format format, const Kernel& kernel) {
  Vector all;
  for (const Sample& s : samples) all.insert(all.end(), s.radicand.begin(), s.radicand.end());
  Vector roots;
  try {
    const Call call{"sqrt", {{"x", Tensor::of(format, {std::ssize(all)}, all)}}};
    roots = values_of(kernel(call), "out", all.size());
  } catch (const Unsupported&) {
    return;
  }
  if (std::ranges::equal(roots, exact_roots(all, format), same_value)) return;
  auto first = roots.begin();
  for (Sample& sample : samples) {
    sample.library_root.assign(first, first + std::ssize(sample.p));
    first += std::ssize(sample.p);
  }
}

class AdamStudy final : public Study {
 public:
  AdamStudy(const Call& call, const Reach& reach)
      : probes_(reach.probed ? adam_probes(call) : std::vector<Call>()),
        format_(call.input("p").format()),
        reach_(reach) {}

  Facts measure(std::span<const Observation> seen, const Kernel& kernel,
                std::size_t /*threads*/) override {
    std::vector<Observation> all;
    all.reserve(probes_.size() + seen.size());
    for (const Call& probe : probes_) all.push_back({probe, kernel(probe)});
    all.insert(all.end(), seen.begin(), seen.end());
    Hash bits;
    for (const Observation& observation : all) bits.add(observation.outputs);
    const auto [known, is_new] = known_.try_emplace(bits.value());
    if (is_new) known->second = study(all, kernel);
    return known->second;
  }

 private:
  Facts study(const std::vector<Observation>& all, const Kernel& kernel) const {
    std::vector<Sample> samples(all.begin(), all.end());
    Facts facts;
    Fitting fitting(samples, format_);
    if (const auto m = fitting.moment(false)) facts[key::kFirstMoment] = m->words;
    if (const auto v = fitting.moment(true)) facts[key::kSecondMoment] = v->words;
    Root root = Root::exact;
    std::optional<Fit> update = fitting.update(root);
    if (!update && reach_.other_operations) ask_for_roots(samples, format_, kernel);
    if (!samples.front().library_root.empty()) update = fitting.update(root = Root::library);
    if (!update && !is_16_bit(format_) && shows_inexact_root(kernel)) {
      for (std::size_t k = 0; k < all.size(); ++k) {
        const Call twin = root_probe(all[k].call);
        samples[k].twin = std::make_unique<Sample>(Observation{twin, kernel(twin)});
      }
      update = fitting.update(root = Root::twin);
      if (!update) update = fitting.update(root = Root::nearly);
    }
    if (update) {
      facts[key::kUpdate] = update->words;
      facts[key::kRoot] = root == Root::exact ? kCorrectlyRounded : "not correctly rounded";
    }
    if (facts.size() == 4 && root != Root::nearly) facts[key::kReplayed] = "yes";
    for (const Sample& s : std::span(samples).subspan(probes_.size())) {
      const Vector roots = fitting.marks_of_root(s, update ? root : Root::exact);
      for (const Vector* values : {&s.next.front(), &s.next.back(), &roots, &s.next_p}) {
        facts[key::kStepsPrint] += print_of(*values, kStepPrintWidth);
      }
    }
    return facts;
  }

  [[nodiscard]] bool shows_inexact_root(const Kernel& kernel) const {
    try {
      return std::ranges::any_of(
          probes_, [&](const Call& probe) { return has_inexact_root(probe, kernel); });
    } catch (const Unsupported&) {
      return false;
    }
  }

  std::vector<Call> probes_;
  Format format_;
  Reach reach_;
  std::map<std::uint64_t, Facts> known_;  // by the hash of all outputs
};

}  // namespace

std::unique_ptr<Study> study_adam(const Call& call, const Reach& reach) {
  if (call.operation != "adam" && call.operation != "adamw") return nullptr;
  const Tensor& p = call.input("p");
  const auto alike = [&](const auto& input) { return input.second.format() == p.format(); };
  if (p.size() == 0 || p.size() > kMostElements || !std::ranges::all_of(call.inputs, alike)) {
    return nullptr;
  }
  return std::make_unique<AdamStudy>(call, reach);
}

}  // namespace samebits::replay
