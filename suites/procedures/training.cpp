// Training steps of a small network on handwritten digits.
#include <fmt/format.h>

#include <cmath>

#include "reference/mlp.h"
#include "suites/digits.h"
#include "suites/procedures/training_audit.h"
#include "verdict/randomness.h"

namespace samebits {
namespace {

using Masks = std::vector<std::vector<double>>;

Call call_of(const Case& c) {
  Call call = c.bare_call();
  call.inputs = digit_batches(c.shape[0], c.shape[1], c.format);
  Random random = c.random();
  const auto initialise = [&](const char* name, const Shape& shape, double centre) {
    std::vector<double> values(element_count(shape));
    for (double& value : values) value = centre + (random.bell() / 8);
    call.inputs[name] = Tensor::of(c.format, shape, values);
  };
  const std::int64_t hidden = c.shape[2];
  initialise("w1", {hidden, kPixels}, 0);
  initialise("b1", {hidden}, 0);
  initialise("gain", {hidden}, 1);
  initialise("shift", {hidden}, 0);
  initialise("w2", {kClasses, hidden}, 0);
  initialise("b2", {kClasses}, 0);
  // Pieces of a batch would draw other masks than the whole, so they train without dropout.
  const double p = call.has("parts") ? 0 : 0.1;
  call.attributes.insert(
      {{"seed", 1234.0}, {"p", p}, {"norm_eps", 1e-5}, {"lr", 1e-2}, {"parts", 1.0}});
  add_adam_defaults(call.attributes, c.format);
  return call;
}

// The tensors PREFIX + each parameter's name, flattened into one list.
std::vector<double> flattened(const Tensors& recorded, const std::string& prefix) {
  std::vector<double> all;
  for (const std::string_view name : kMlpParameters) {
    const std::vector<double> values = tensor_named(recorded, prefix + std::string(name)).values();
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

double relative_distance(const std::vector<double>& got, const MlpStep& reference) {
  double gap = 0;
  double length = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double difference = (got[i] - reference.parameters.at(i)) - reference.tails.at(i);
    gap += difference * difference;
    length += reference.parameters[i] * reference.parameters[i];
  }
  return std::sqrt(gap / length);
}

class Training final : public Procedure {
 public:
  explicit Training(const Case& c) : call_(call_of(c)), straight_(call_) {
    straight_.attributes.erase("resume_after");
    straight_.attributes["parts"] = 1.0;
  }

  [[nodiscard]] std::string input_hash() const override { return Hash().add(call_).text(); }

  Outcome put_to(const Subject& subject) override {
    Tally tally(subject);
    const Tensors recorded = subject.run(straight_);
    tally.add_output(recorded);
    const Masks masks = audit_training(straight_, recorded, expectations_, tally);
    judge_masks(masks, tally);
    const Tensors again = subject.run(straight_);
    const bool repeatable = first_difference(recorded, again).empty();
    if (!repeatable) audit_training(straight_, again, expectations_, tally);

    std::string note;
    if (call_.has("resume_after")) note = judge_resuming(subject, recorded, repeatable, tally);
    if (call_.integer("parts") > 1) note = judge_accumulation(subject, recorded, tally);
    Outcome outcome = tally.outcome();
    outcome.repeatable = repeatable;
    outcome.growth = growth_of(recorded, masks);
    if (!note.empty() && outcome.judgement.verdict <= Verdict::rounding) {
      outcome.judgement.detail = fmt::format("{}; worst: {}", note, outcome.judgement.detail);
    }
    return outcome;
  }

 private:
  static std::string first_difference(const Tensors& a, const Tensors& b) {
    for (const auto& [name, tensor] : a) {
      if (Hash().add(tensor).value() != Hash().add(tensor_named(b, name)).value()) return name;
    }
    return "";
  }

  void judge_masks(const Masks& masks, Tally& tally) const {
    const double p = call_.number("p");
    if (p == 0) return;
    Coins coins{.chance = chance_of_keeping(p)};
    for (const auto& mask : masks)
      coins.tosses.insert(coins.tosses.end(), mask.begin(), mask.end());
    tally.add_draws(coins.tosses);
    for (const Objection& objection :
         {test_rate("units are kept", coins), test_neighbours(coins, masks.front().size())}) {
      if (objection) tally.add_bug({"dropout"}, *objection, Evidence::estimate);
    }
  }

  std::string judge_resuming(const Subject& subject, const Tensors& straight, bool repeatable,
                             Tally& tally) {
    const Tensors resumed = subject.run(call_);
    const std::string differing = first_difference(straight, resumed);
    if (differing.empty()) return "resuming gave the straight run's bits";
    audit_training(call_, resumed, expectations_, tally);
    // Where two straight runs differ too, equal bits cannot be asked of a resumed one.
    tally.add(
        Judgement{.operation = "resume",
                  .verdict = repeatable ? Verdict::bug : Verdict::unproven,
                  .evidence = Evidence::replay,
                  .detail = fmt::format("saving and resuming changed the tensor {}{}", differing,
                                        repeatable ? "" : ", but so does simply running again")},
        call_);
    return "";
  }

  // Both runs evaluate one expression, so if each operation of each is legal they differ by
  // rounding alone. The gap is still held to the drift limit.
  std::string judge_accumulation(const Subject& subject, const Tensors& whole, Tally& tally) {
    const Tensors pieces = subject.run(call_);
    tally.add_output(pieces);
    audit_training(call_, pieces, expectations_, tally);
    const std::vector<double> at_once = flattened(whole, "1.1.total.");
    const double gap =
        relative_distance(flattened(pieces, fmt::format("1.{}.total.", call_.integer("parts"))),
                          {at_once, std::vector<double>(at_once.size())});
    const double limit = std::sqrt(grid_of(call_.input("w1").format()).unit_roundoff());
    std::string note = fmt::format("accumulated gradients are {:.1e} from the whole batch's", gap);
    if (tally.verdict() <= Verdict::rounding && !(gap <= limit)) {
      tally.add(Judgement{.operation = "accumulate",
                          .verdict = Verdict::precision,
                          .cause = "drift",
                          .detail = fmt::format("{}, over the limit of {:.1e}", note, limit)},
                call_);
    }
    return note;
  }

  std::vector<GrowthPoint> growth_of(const Tensors& recorded, const Masks& masks) {
    const auto [entry, is_new] = followed_.try_emplace(masks);
    auto& [in_float64, in_mpfr] = entry->second;
    if (is_new) {
      in_float64 = follow_in_float64(straight_, masks);
      if (call_.flag("mpfr")) in_mpfr = follow_in_mpfr(straight_, masks);
    }
    std::vector<GrowthPoint> growth;
    for (std::size_t i = 0; i < masks.size(); ++i) {
      const std::vector<double> parameters = flattened(recorded, fmt::format("{}.p.", i + 1));
      growth.push_back(
          {.step = static_cast<int>(i) + 1,
           .loss = tensor_named(recorded, fmt::format("{}.1.loss", i + 1)).values().at(0),
           .from_float64 = relative_distance(parameters, in_float64[i])});
      if (!in_mpfr.empty()) growth.back().from_mpfr = relative_distance(parameters, in_mpfr[i]);
    }
    return growth;
  }

  Call call_;
  Call straight_;  // the same in one piece, without a pause
  ByCall<Expectation> expectations_;
  std::map<Masks, std::pair<std::vector<MlpStep>, std::vector<MlpStep>>> followed_;
};

}  // namespace

std::unique_ptr<Procedure> prepare_training(const Case& c) { return std::make_unique<Training>(c); }

}  // namespace samebits
