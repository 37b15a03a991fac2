// A trace whose steps a test makes up.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "record/trace_file.h"

namespace samebits::diff {

using StepList = std::vector<record::Step>;

class MadeTrace : public record::Trace {
 public:
  // Numbers the part and its steps.
  MadeTrace& with(record::Part part, StepList steps) {
    part.id = parts.size() + 1;
    std::int64_t number = 0;
    for (record::Step& step : steps) step.number = ++number;
    parts.push_back({.part = std::move(part), .steps = number});
    steps_.push_back(std::move(steps));
    return *this;
  }

  [[nodiscard]] std::unique_ptr<record::StepReader> read(std::uint64_t part) const override {
    return std::make_unique<Reader>(steps_.at(part - 1));
  }

 private:
  class Reader final : public record::StepReader {
   public:
    explicit Reader(std::span<const record::Step> steps) : rest_(steps) {}
    std::optional<record::Step> next() override {
      if (rest_.empty()) return std::nullopt;
      return std::exchange(rest_, rest_.subspan(1)).front();
    }

   private:
    std::span<const record::Step> rest_;
  };

  std::vector<StepList> steps_;
};

}  // namespace samebits::diff
