// The trace: one file, to which every process of the command appends its steps.
#pragma once

#include <filesystem>
#include <memory>

#include "record/part.h"
#include "record/step.h"

namespace samebits::record {

// For a trace or a Part. Never 0.
std::uint64_t new_id();

// Tells a trace from a later one of the same name. A writer that is given none takes the first
// that it finds.
using TraceId = std::optional<std::uint64_t>;

// Replaces the file with a trace that has no steps yet. Returns its id.
std::uint64_t create_trace(const std::filesystem::path& file, const Heading& heading);

// How the command ended, and what only `record` itself could see.
struct Ending {
  std::string failure;  // empty, or "exited with status 3"
  std::vector<std::string> unseen;
  std::string lost;  // empty, or why a process could not record all its steps
};
void end_trace(const std::filesystem::path& file, const Ending& ending, TraceId id = {});

// Appends one Part. A step is in the file, whole, once `append` has returned. Both throw Error if
// the file cannot take more, and leave it readable. Any number of processes may write at once,
// but only one thread of each. Destroying it writes nothing.
class PartWriter {
 public:
  PartWriter(const std::filesystem::path& file, const Part& part, TraceId id = {});
  PartWriter(const PartWriter&) = delete;
  PartWriter& operator=(const PartWriter&) = delete;
  ~PartWriter();

  void append(const Step& step);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Reads one Part from its start. It holds no step but the one that it is reading.
class StepReader {
 public:
  virtual ~StepReader() = default;
  // Nothing at the end. Throws Error, naming the file and the cause, if the step is damaged.
  virtual std::optional<Step> next() = 0;
};

struct StoredPart {
  Part part;
  std::int64_t steps = 0;  // without the closing one
  bool closed = false;     // it has one, so it was not killed
};

// What steps come to, known without decompressing them.
struct Tally {
  std::uint64_t calls = 0;
  std::uint64_t judged_calls = 0;
  std::uint64_t faulty_calls = 0;  // judged a bug or unrequested precision
  std::vector<std::string> gaps;   // "kind: name", each once, up to a limit
};

class Trace {
 public:
  virtual ~Trace() = default;
  [[nodiscard]] virtual std::unique_ptr<StepReader> read(std::uint64_t part) const = 0;

  std::filesystem::path file;
  std::uint64_t id = 0;
  Heading heading;
  std::vector<StoredPart> parts;  // in the order in which they began
  Tally tally;
  std::optional<Ending> ending;  // none if `record` was killed, or the file is cut short
};

// Whether its first bytes are a trace's, whatever follows them.
bool begins_as_trace(const std::filesystem::path& file);

// Checks the whole file first. Throws Error, naming the cause, if it is damaged or no trace.
std::unique_ptr<Trace> open_trace(const std::filesystem::path& file);

}  // namespace samebits::record
