// What the tests of the trace file share.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "core/error.h"
#include "core/files.h"
#include "record/trace_file.h"
#include "tests/record/full_step.h"

namespace samebits::record {

class TraceFile : public testing::Test {
 protected:
  void SetUp() override { create_trace(file, {.name = "here", .command = {"python", "train.py"}}); }
  void TearDown() override { std::filesystem::remove_all(file); }

  [[nodiscard]] std::string bytes() const { return read_file(file, std::size_t{1} << 30); }
  void store(std::string_view bytes) const { std::ofstream(file, std::ios::binary) << bytes; }

  // The numbers of each Part's steps.
  [[nodiscard]] std::vector<std::vector<std::int64_t>> read_whole() const {
    const std::unique_ptr<Trace> trace = open_trace(file);
    std::vector<std::vector<std::int64_t>> parts;
    for (const StoredPart& stored : trace->parts) {
      std::vector<std::int64_t>& numbers = parts.emplace_back();
      const std::unique_ptr<StepReader> reader = trace->read(stored.part.id);
      while (const std::optional<Step> step = reader->next()) numbers.push_back(step->number);
    }
    return parts;
  }

  // Empty if it is read whole.
  [[nodiscard]] std::string refusal() const {
    try {
      static_cast<void>(read_whole());
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }

  const std::filesystem::path file = testing::TempDir() + "trace-" + std::to_string(getpid());
};

}  // namespace samebits::record
