// A step in which no field has its default, for the tests and the fuzzing of the trace file.
#pragma once

#include <limits>

#include "record/step.h"

namespace samebits::record {

inline Step full_step(std::int64_t number = 7) {
  using namespace std::string_view_literals;
  const auto salt = static_cast<std::uint64_t>(number) * 0x9e3779b97f4a7c15;
  Step step{.number = number, .source = {"train.py", 300}, .samples = 32};
  step.calls = {{.operation = "aten::addmm",
                 .within = "aten::linear",
                 .phase = Phase::optimizer,
                 .moves = true,
                 .device = "cuda:0",
                 .source = {"m\xff\0\n.py"sv, 12},
                 .module = "fc",
                 .backward = "AddmmBackward0",
                 .arguments = ~std::uint64_t{0},
                 .options = "p=0.1",
                 .first_tensor = 1,
                 .input_count = 2,
                 .output_count = 1,
                 .draw = Draw{"torch", salt + 1, salt + 2},
                 .judgement = 1},
                {}};
  step.tensors = {{salt, 2, "float32 2x3", "fc.weight", {.learned = true}},
                  {3, 4, "int64", "", {.drawn = true}},
                  {5, 6, "bool 1", "x", {.outside = true}},
                  {}};
  step.judgements = {{},
                     {.operation = "matmul",
                      .verdict = Verdict::bug,
                      .cause = "dropped-term",
                      .evidence = Evidence::estimate,
                      .requested_by = "allow_tf32",
                      .detail = "A sentence.",
                      .worst = Element{"out", 9, 1.5, 2.5, 3.5, 4.5, -0.0},
                      .measured = {{"fma", "yes"}},
                      .operand_bits = 11}};
  step.further_calls = 8;
  step.further_hash = salt + 3;
  step.items = {{.role = Role::other,
                 .name = "fc.weight/exp_avg",
                 .form = "float32 4",
                 .before = Reading{salt + 4, 10, std::numeric_limits<double>::infinity()},
                 .after = Reading{salt + 5, 11, {}, Sketch{0.25, {1, -2, 3, 5e-324}}},
                 .descent = {true, false, true},
                 .used = false,
                 .seeding = Seeding::late,
                 .source = {"setup.py", 5},
                 .draws = {{"random.shuffle", {"data.py", 6}}}},
                {}};
  step.deliveries = {{12, 13, 14}};
  step.gaps = {{"state", "scaler"}};
  step.devices = std::make_shared<std::map<std::string, Description, std::less<>>>(
      std::map<std::string, Description, std::less<>>{
          {"cpu", {{{"isa", "avx2"}}, {{"blas", "mkl"}}, {{"threads", "2"}}}}});
  return step;
}

}  // namespace samebits::record
