// How a case is put to a backend. One procedure is prepared for each case and serves every backend,
// so inputs and references are computed once.
#pragma once

#include <memory>

#include "suites/case.h"
#include "suites/record.h"
#include "verdict/trial.h"

namespace samebits {

// One backend, with its settings applied.
struct Subject {
  Kernel run;
  const Description& description;
  std::string promise;
};

class Procedure {
 public:
  virtual ~Procedure() = default;
  [[nodiscard]] virtual std::string input_hash() const = 0;
  // Throws what the backend throws.
  virtual Outcome put_to(const Subject& subject) = 0;
};

std::unique_ptr<Procedure> prepare(const Case& c);

std::unique_ptr<Procedure> prepare_operation(const Case& c);
std::unique_ptr<Procedure> prepare_adam(const Case& c);
std::unique_ptr<Procedure> prepare_dropout(const Case& c);
std::unique_ptr<Procedure> prepare_draws(const Case& c);
std::unique_ptr<Procedure> prepare_training(const Case& c);
std::unique_ptr<Procedure> prepare_layer(const Case& c);
std::unique_ptr<Procedure> prepare_model(const Case& c);
std::unique_ptr<Procedure> prepare_known_answers(const Case& c);

// PyTorch's defaults, for those of Adam's attributes that are not yet set.
void add_adam_defaults(Attributes& attributes, Format format);

// Gathers the judgements of one case on one backend into its outcome.
class Tally {
 public:
  explicit Tally(const Subject& subject) : backend_(subject.description) {}

  // `where` names the part of the case that was judged, if it has several.
  void add(Judgement judgement, const Call& call, std::string_view where = {});
  void add(const Assessment& assessment, const Call& call, std::string_view where = {});
  void add(const TrialResult& result, const Call& call, std::string_view where = {});
  // One that already says whether it was requested.
  void add_settled(Assessment assessment, std::string_view where);
  // A fault that no single element shows.
  void add_bug(const Call& call, std::string detail, Evidence evidence);
  void add_output(const Tensors& outputs) { outputs_.add(outputs); }
  void note_unrepeatable() { repeatable_ = false; }
  void add_draws(std::span<const std::uint8_t> draws);

  [[nodiscard]] Verdict verdict() const { return outcome().judgement.verdict; }
  [[nodiscard]] Outcome outcome() const;

 private:
  const Description& backend_;
  std::vector<Judgement> judgements_;  // the worst for each operation, verdict and cause
  Errors errors_;
  Hash outputs_;
  std::optional<Hash> draws_;
  bool repeatable_ = true;
};

}  // namespace samebits
