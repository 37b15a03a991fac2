// One process's recording: gathers the step that is under way, and writes it when it ends.
#pragma once

#include <memory_resource>
#include <mutex>
#include <set>
#include <unordered_set>

#include "record/options.h"
#include "record/trace_file.h"

namespace samebits::record {

// Adds what it knows to each step, just before that is written.
class Contributor {
 public:
  virtual ~Contributor() = default;
  virtual void complete(Step& step) = 0;
  // A new Part begins, perhaps in a fork.
  virtual void restart() = 0;
};

// Any thread may use it, holding `mutex`.
class Recorder {
 public:
  // This process's; null until `start` has been called. It is never destroyed.
  static Recorder* current();
  // The folder is the one that `record` made. Does nothing the second time.
  static void start(const std::filesystem::path& folder);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const Part& part() const { return part_; }
  [[nodiscard]] Step& step() { return step_; }
  // A copy that lasts at least until the step ends.
  Text keep(std::string_view text);
  // The same, with the file named as the user would name it.
  SourceLine keep(std::string_view file, std::int64_t line);

  // Made if this step has none yet. The reference lasts until the next is made.
  Item& item(Role role, std::string_view name);
  Text name_in_calls(const Item& item);
  void note_gap(std::string_view kind, std::string_view name);
  void add(Contributor& contributor) { contributors_.push_back(&contributor); }

  void end_step();
  // Writes the closing step. A Part in which nothing happened leaves nothing in the trace.
  void end_part();
  // Drops whatever of the current Part is unwritten, as a fork must. Chooses the id.
  void begin_part(Part part);
  // Keeps the id and the step, which must be the first.
  void relabel_part(Part part);
  // One that has no steps, beside the current one.
  void write_whole_part(Part part);

  std::recursive_mutex mutex;

 private:
  explicit Recorder(const std::filesystem::path& folder);
  void write();
  void clear_step(std::int64_t number);

  std::filesystem::path folder_;
  Options options_;
  Part part_;
  Step step_;
  std::unique_ptr<PartWriter> writer_;
  bool ended_ = false;
  std::vector<Contributor*> contributors_;
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_set<std::string, TextHash, std::equal_to<>> texts_;
  // By role and the kept name's address. The pool keeps its memory from step to step.
  std::pmr::unsynchronized_pool_resource place_memory_;
  std::pmr::map<std::pair<Role, const char*>, std::size_t> item_places_{&place_memory_};
  std::set<std::pair<std::string, std::string>> noted_gaps_;
};

}  // namespace samebits::record
