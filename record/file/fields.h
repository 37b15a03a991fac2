// The fields of format 1, in their order. Each function writes with an Encoder and reads with a
// Decoder.
#pragma once

#include "record/file/coding.h"
#include "record/trace_file.h"

namespace samebits::record {

inline constexpr std::size_t kMostTensors = std::size_t{1} << 22;
inline constexpr std::size_t kMostItems = std::size_t{1} << 20;
inline constexpr std::size_t kMostEntries = std::size_t{1} << 16;  // of any other list

using Devices = std::map<std::string, Description, std::less<>>;

template <class Coder>
class Fields {
  template <class T>
  using Field = typename Coder::template Field<T>;

 public:
  explicit Fields(Coder& coder) : coder_(coder) {}

  void operator()(Field<Heading>& heading) {
    texts(heading.samebits_version, heading.name, heading.started);
    text_list(heading.command, "words in a command");
    text_list(heading.flags, "flags");
    each(heading.machine, heading.environment);
    texts(heading.simulated_gpu);
  }

  void operator()(Field<Part>& part) {
    coder_.number(part.parent);
    coder_.choice(part.kind, PartKind::trial);
    coder_.number(part.index);
    each(part.configuration);
  }

  void operator()(Field<Ending>& ending) {
    texts(ending.failure, ending.lost);
    text_list(ending.unseen, "unseen processes");
  }

  void operator()(Field<Tally>& tally) {
    coder_.number(tally.calls);
    coder_.number(tally.judged_calls);
    coder_.number(tally.faulty_calls);
    text_list(tally.gaps, "gaps in a step");
  }

  // Whether it is the closing one is the chunk's kind.
  void operator()(Field<Step>& step, Field<Devices>& devices) {
    words(step.number, step.samples, step.further_calls, step.further_hash);
    each(step.source);
    coder_.table(devices, kMostEntries, "devices",
                 [&](auto& device) { each(device.hardware, device.libraries, device.switches); });
    coder_.list(step.calls, kMostCalls, "calls in a step", *this);
    coder_.list(step.tensors, kMostTensors, "tensors in a step", *this);
    coder_.list(step.items, kMostItems, "pieces of state in a step", *this);
    coder_.list(step.judgements, kMostCalls, "judgements in a step", *this);
    coder_.list(step.gaps, kMostEntries, "gaps in a step",
                [&](auto& gap) { texts(gap.kind, gap.name); });
    coder_.list(step.deliveries, kMostDeliveries, "deliveries in a step",
                [&](auto& delivery) { words(delivery.pass, delivery.first, delivery.count); });
  }

  void operator()(Field<CallPrint>& call) {
    texts(call.operation, call.within, call.device, call.module, call.backward, call.options);
    coder_.choice(call.phase, Phase::optimizer);
    coder_.flag(call.moves);
    each(call.source);
    words(call.arguments);
    coder_.number(call.first_tensor);
    coder_.number(call.input_count);
    coder_.number(call.output_count);
    coder_.maybe(call.draw, [&](auto& draw) {
      texts(draw.generator);
      words(draw.before, draw.after);
    });
    coder_.maybe(call.judgement, [&](auto& index) { coder_.number(index); });
  }

  void operator()(Field<TensorPrint>& tensor) {
    words(tensor.hash, tensor.recipe);
    texts(tensor.form, tensor.name);
    each(tensor.descent);
  }

  void operator()(Field<Item>& item) {
    coder_.choice(item.role, Role::other);
    texts(item.name, item.form);
    coder_.maybe(item.before, *this);
    coder_.maybe(item.after, *this);
    each(item.descent);
    coder_.flag(item.used);
    coder_.choice(item.seeding, Seeding::late);
    each(item.source);
    coder_.list(item.draws, kMostEntries, "lines that drew from a generator", *this);
  }

  void operator()(Field<HostDraw>& draw) {
    texts(draw.function);
    each(draw.source);
  }

  void operator()(Field<Reading>& reading) {
    words(reading.hash, reading.recipe);
    coder_.maybe(reading.number, [&](auto& number) { words(number); });
    coder_.maybe(reading.sketch, [&](auto& sketch) {
      words(sketch.norm);
      for (auto& sum : sketch.sums) words(sum);
    });
  }

  void operator()(Field<Judgement>& judgement) {
    texts(judgement.operation, judgement.cause, judgement.requested_by, judgement.detail);
    coder_.choice(judgement.verdict, Verdict::bug);
    coder_.choice(judgement.evidence, Evidence::estimate);
    coder_.maybe(judgement.worst, [&](auto& worst) {
      texts(worst.output);
      words(worst.index, worst.got, worst.truth, worst.float64, worst.error, worst.allowance);
    });
    each(judgement.measured);
    coder_.number(judgement.operand_bits);
  }

  void operator()(Field<SourceLine>& source) {
    texts(source.file);
    coder_.number(source.line);
  }

  void operator()(Field<Descent>& descent) {
    coder_.flag(descent.learned);
    coder_.flag(descent.drawn);
    coder_.flag(descent.outside);
  }

  void operator()(Field<Facts>& facts) {
    coder_.table(facts, kMostEntries, "facts in a table", [&](auto& value) { texts(value); });
  }

 private:
  void each(auto&... things) { ((*this)(things), ...); }
  void texts(auto&... values) { (coder_.text(values), ...); }
  void words(auto&... values) { (coder_.word(values), ...); }
  void text_list(auto& values, const char* noun) {
    coder_.list(values, kMostEntries, noun, [&](auto& value) { texts(value); });
  }

  Coder& coder_;
};

}  // namespace samebits::record
