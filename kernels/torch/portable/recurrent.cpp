#include "kernels/torch/portable/recurrent.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/stack.h>

namespace samebits::binding {
namespace {

using at::Tensor;
using Given = at::ArrayRef<c10::IValue>;
// The hidden state, and after it an LSTM's cell state.
using State = std::vector<Tensor>;

struct Weights {
  Tensor input;
  Tensor hidden;
  std::optional<Tensor> input_bias;
  std::optional<Tensor> hidden_bias;
  Tensor projection;
};

State state_in(Cell cell, const c10::IValue& value) {
  State state = value.isTensor() ? State{value.toTensor()} : value.toTensorVector();
  TORCH_CHECK(cell != Cell::lstm || state.size() == 2, "an LSTM expects two hidden states");
  return state;
}

// `fed` is the input's share of the gates.
State next_state(Cell cell, const Tensor& fed, const State& state, const Weights& weights) {
  const Tensor own = at::linear(state[0], weights.hidden, weights.hidden_bias);
  TORCH_CHECK(own.sizes() == fed.sizes(), "the input gives gates of size ", fed.sizes(),
              ", but the hidden state ", own.sizes());
  if (cell == Cell::tanh) return {own.add(fed).tanh()};
  if (cell == Cell::relu) return {own.add(fed).relu()};
  // One operation a statement: their order is that in which autograd adds the gradients.
  if (cell == Cell::gru) {
    const std::vector<Tensor> x = fed.chunk(3, 1);
    const std::vector<Tensor> h = own.chunk(3, 1);
    const Tensor reset = h.at(0).add(x.at(0)).sigmoid();
    const Tensor kept = h.at(1).add(x.at(1)).sigmoid();
    const Tensor fresh = x.at(2).add(h.at(2).mul(reset)).tanh();
    return {state[0].sub(fresh).mul(kept).add(fresh)};
  }
  const std::vector<Tensor> gates = own.add(fed).chunk(4, 1);
  const Tensor admitted = gates.at(0).sigmoid();
  const Tensor added = gates.at(2).tanh().mul(admitted);
  const Tensor memory = gates.at(1).sigmoid().mul(state[1]).add(added);
  const Tensor shown = gates.at(3).sigmoid();
  const Tensor hidden = memory.tanh().mul(shown);
  return {weights.projection.defined() ? at::linear(hidden, weights.projection) : hidden, memory};
}

// `rows` holds step after step, each with the first `batches[step]` sequences. Returns the hidden
// states likewise, and leaves each sequence's last in `state`.
Tensor sweep(Cell cell, const Tensor& rows, at::IntArrayRef batches, const Weights& weights,
             bool backwards, State& state) {
  std::vector<Tensor> steps =
      at::linear(rows, weights.input, weights.input_bias).split_with_sizes(batches);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    Tensor& step = steps[backwards ? steps.size() - 1 - i : i];
    const std::int64_t busy = step.size(0);
    const bool all = busy == state[0].size(0);
    State own;
    for (const Tensor& part : state) own.push_back(all ? part : part.narrow(0, 0, busy));
    own = next_state(cell, step, own, weights);
    step = own[0];
    for (std::size_t k = 0; k < state.size(); ++k)
      state[k] = all ? own[k] : at::cat({own[k], state[k].slice(0, busy)});
  }
  return at::cat(steps);
}

// `given` is hx, params, has_biases, num_layers, dropout, train and bidirectional.
std::vector<Tensor> layers(Cell cell, Tensor rows, at::IntArrayRef batches, Given given) {
  const State first = state_in(cell, given[0]);
  const std::vector<Tensor> parameters = given[1].toTensorVector();
  const bool biased = given[2].toBool();
  const bool projects = first.back().size(2) != first[0].size(2);
  const std::int64_t directions = given[6].toBool() ? 2 : 1;
  const std::int64_t sweeps = given[3].toInt() * directions;
  TORCH_CHECK(!batches.empty(), "Expected sequence length to be larger than 0 in RNN");
  TORCH_CHECK(first[0].size(0) == sweeps && first[0].size(1) == batches[0] &&
                  std::ssize(parameters) == sweeps * (2 + (biased ? 2 : 0) + (projects ? 1 : 0)),
              "the hidden state and the parameters do not fit the layers and the batch");
  auto next = parameters.begin();
  const auto taken_if = [&](bool present) { return present ? *next++ : Tensor(); };
  std::vector<State> ends(first.size());
  std::vector<Tensor> outputs;
  for (std::int64_t i = 0; i < sweeps; ++i) {
    const Weights weights{taken_if(true), taken_if(true), taken_if(biased), taken_if(biased),
                          taken_if(projects)};
    State state;
    for (const Tensor& part : first) state.push_back(part.select(0, i));
    outputs.push_back(sweep(cell, rows, batches, weights, i % directions == 1, state));
    for (std::size_t k = 0; k < state.size(); ++k) ends[k].push_back(state[k]);
    if (std::ssize(outputs) < directions) continue;
    rows = at::cat(std::exchange(outputs, {}), 1);
    if (i + 1 < sweeps) rows = at::dropout(rows, given[4].toDouble(), given[5].toBool());
  }
  std::vector results{rows};
  for (const State& end : ends) results.push_back(at::stack(end));
  return results;
}

}  // namespace

std::vector<Tensor> padded_layers(Cell cell, Given given) {
  const bool batch_first = given.back().toBool();
  const Tensor x = batch_first ? given[0].toTensor().transpose(0, 1) : given[0].toTensor();
  TORCH_CHECK(x.dim() == 3, "the input must have 3 dimensions, but has ", x.dim());
  std::vector<Tensor> results = layers(
      cell, x.flatten(0, 1), std::vector<std::int64_t>(x.size(0), x.size(1)), given.slice(1));
  const Tensor out = results[0].view({x.size(0), x.size(1), results[0].size(1)});
  results[0] = batch_first ? out.transpose(0, 1) : out;
  return results;
}

std::vector<Tensor> packed_layers(Cell cell, Given given) {
  const Tensor batches = given[1].toTensor().contiguous();
  TORCH_CHECK(batches.is_cpu() && batches.dim() == 1, "batch_sizes must be a vector on the CPU");
  return layers(cell, given[0].toTensor(),
                {batches.const_data_ptr<std::int64_t>(), static_cast<std::size_t>(batches.size(0))},
                given.slice(2));
}

std::vector<Tensor> one_cell(Cell cell, Given given) {
  const Weights weights{given[2].toTensor(), given[3].toTensor(), given[4].toOptional<Tensor>(),
                        given[5].toOptional<Tensor>()};
  return next_state(cell, at::linear(given[0].toTensor(), weights.input, weights.input_bias),
                    state_in(cell, given[1]), weights);
}

}  // namespace samebits::binding
