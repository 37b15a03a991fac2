#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <numeric>

#include "tests/record/trace_support.h"

namespace samebits::record {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <class... Values>
std::string line_of(const Values&... values) {
  return (... + fmt::format("{}|", values)) + "\n";
}

std::string shown(const Descent& descent) {
  return line_of(descent.learned, descent.drawn, descent.outside);
}

std::string shown(const std::optional<Reading>& reading) {
  if (!reading) return "none";
  const auto [norm, sums] = reading->sketch.value_or(Sketch{-1});
  return line_of(reading->hash, reading->recipe, reading->number.value_or(-1), norm, sums[0],
                 sums[1], sums[2], sums[3]);
}

// Every field. The bindings stop compiling when a field is added, which the file must then carry.
std::string shown(const Step& step) {
  const auto& [number, closing, where, samples, calls, tensors, judgements, further_calls,
               further_hash, items, deliveries, gaps, devices, texts] = step;
  std::string text =
      line_of(number, closing, where.file, where.line, samples, further_calls, further_hash);
  for (const auto& [operation, within, phase, moves, device, source, module, backward, arguments,
                    options, first, inputs, outputs, draw, judgement] : calls) {
    text += line_of(operation, within, static_cast<int>(phase), moves, device, source.file,
                    source.line, module, backward, arguments, options, first, inputs, outputs,
                    judgement.value_or(99));
    if (draw) text += line_of(draw->generator, draw->before, draw->after);
  }
  for (const auto& [hash, recipe, form, name, descent] : tensors) {
    text += line_of(hash, recipe, form, name, shown(descent));
  }
  for (const auto& [operation, verdict, cause, evidence, requested_by, detail, worst, measured,
                    bits] : judgements) {
    text += line_of(operation, name_of(verdict), cause, name_of(evidence), requested_by, detail,
                    testing::PrintToString(measured), bits);
    if (!worst) continue;
    const auto& [output, index, got, truth, float64, error, allowance] = *worst;
    text += line_of(output, index, got, truth, float64, error, allowance);
  }
  for (const auto& [role, name, form, before, after, descent, used, seeding, source, draws] :
       items) {
    text += line_of(static_cast<int>(role), name, form, shown(before), shown(after), shown(descent),
                    used, static_cast<int>(seeding), source.file, source.line);
    for (const auto& [function, place] : draws) text += line_of(function, place.file, place.line);
  }
  for (const auto& [pass, first, count] : deliveries) text += line_of(pass, first, count);
  for (const auto& [kind, name] : gaps) text += line_of(kind, name);
  return text;
}

// As in training: the same calls in each step, with new hashes.
Step long_step(std::int64_t number, std::uint32_t calls = 1000) {
  Step step{.number = number};
  auto hash = static_cast<std::uint64_t>(number);
  for (std::uint32_t i = 0; i < calls; ++i) {
    step.calls.push_back({.operation = i % 3 == 0 ? "aten::addmm" : "aten::relu",
                          .source = {"models/transformer.py", (i * i) % 997},
                          .first_tensor = i,
                          .output_count = 1});
    hash = (hash * 6364136223846793005) + 1442695040888963407;
    step.tensors.push_back({.hash = hash ^ (hash >> 29), .form = "float32 32x128"});
  }
  return step;
}

pid_t in_fork(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    work();
  } catch (const Error&) {
    _exit(2);
  }
  _exit(0);
}

int exit_status_of(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

std::vector<std::int64_t> up_to(std::size_t last) {
  std::vector<std::int64_t> numbers(last);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

TEST_F(TraceFile, KeepsEveryFieldOfAStepAndItsTextsOutliveTheReader) {
  Step last{.number = 2, .closing = true};
  PartWriter writer(file, {.id = 5});
  writer.append(full_step(1));
  writer.append(last);
  std::unique_ptr<StepReader> reader = open_trace(file)->read(5);
  const Step first = *reader->next();
  const Step second = *reader->next();
  EXPECT_FALSE(reader->next());
  reader.reset();
  EXPECT_EQ(shown(first), shown(full_step(1)));
  EXPECT_EQ(shown(second), shown(last));
  EXPECT_EQ(*first.devices, *full_step().devices);
  EXPECT_EQ(second.devices, first.devices);
}

TEST_F(TraceFile, KeepsItsHeadingPartsAndEnding) {
  create_trace(file,
               {"0.1", "node", "today", {"python", ""}, {"-v"}, {{"a", "b"}}, {{"c", "d"}}, "30"});
  PartWriter(file, {9, ~std::uint64_t{0}, PartKind::trial, -1, {{"lr", "0.1"}}}).append({});
  PartWriter(file, {.id = 3}).append({.closing = true});
  EXPECT_FALSE(open_trace(file)->ending);
  end_trace(file, {"exited with status 3", {"python -I"}, "no room"});

  const std::unique_ptr<Trace> trace = open_trace(file);
  const auto& [version, name, started, command, flags, machine, environment, gpu] = trace->heading;
  EXPECT_EQ(line_of(version, name, started, command.at(0), command.at(1), flags.at(0),
                    machine.at("a"), environment.at("c"), gpu),
            "0.1|node|today|python||-v|b|d|30|\n");
  const auto& [id, parent, kind, index, configuration] = trace->parts.at(0).part;
  EXPECT_EQ(line_of(id, ~parent, kind == PartKind::trial, index, configuration.at("lr")),
            "9|0|true|-1|0.1|\n");
  EXPECT_EQ(line_of(trace->parts[0].steps, trace->parts[0].closed, trace->parts.at(1).steps,
                    trace->parts[1].closed),
            "1|false|0|true|\n");
  const auto& [failure, unseen, lost] = trace->ending.value();
  EXPECT_EQ(line_of(failure, unseen.at(0), lost), "exited with status 3|python -I|no room|\n");
}

// samples/train.py says what it holds.
TEST_F(TraceFile, ReadsARealTraceOfFormat1) {
  store(read_file(SAMEBITS_SOURCE_DIR "/tests/record/samples/format1.trace", 1 << 20));
  EXPECT_EQ(read_whole(), std::vector(2, up_to(4)));  // three batches, and the closing step
  const std::unique_ptr<Trace> trace = open_trace(file);
  EXPECT_THAT(trace->heading.command, ElementsAre("python", "train.py"));
  EXPECT_EQ(trace->ending.value().failure, "");
  const auto training = std::ranges::find_if(
      trace->parts, [](const StoredPart& one) { return one.part.kind == PartKind::process; });
  const Step step = trace->read(training->part.id)->next().value();
  EXPECT_EQ(line_of(step.source.file, step.source.line, step.samples), "train.py|22|8|\n");
  const auto rate = std::ranges::find(step.items, Role::rate, &Item::role);
  ASSERT_NE(rate, step.items.end());
  EXPECT_EQ(rate->before.value().number, 0.01);
  const auto product = std::ranges::find(step.calls, "aten::addmm", &CallPrint::operation);
  ASSERT_NE(product, step.calls.end());
  EXPECT_EQ(step.outputs(*product).front().form, "float32 8x4");
  EXPECT_EQ(step.judgement(*product)->verdict, Verdict::rounding);
}

TEST_F(TraceFile, TalliesTheCallsAndGapsOfAllParts) {
  Step permitted = full_step();
  permitted.judgements[1].verdict = Verdict::precision;
  PartWriter(file, {.id = 1}).append(full_step());
  PartWriter(file, {.id = 2}).append(permitted);
  const auto [calls, judged, faulty, gaps] = open_trace(file)->tally;
  EXPECT_EQ(line_of(calls, judged, faulty), "20|2|1|\n");
  EXPECT_THAT(gaps, ElementsAre("state: scaler"));
}

TEST_F(TraceFile, AStepCostsLittleMoreThanItsHashesAndNoMemory) {
  PartWriter writer(file, {.id = 1});
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  std::vector<Step> steps;
  for (std::int64_t number = 1; number <= 60; ++number) steps.push_back(long_step(number));
  writer.append(steps[0]);
  const std::size_t held = heap();
  for (const Step& step : std::span(steps).subspan(1)) writer.append(step);
  EXPECT_EQ(heap(), held);
  EXPECT_LT(file_size(file), 60 * 1000 * 11);
  EXPECT_THAT(read_whole(), ElementsAre(up_to(60)));
}

TEST_F(TraceFile, TakesTheLargestStepAndRefusesALargerOne) {
  PartWriter writer(file, {.id = 1});
  Step step = long_step(1, kMostCalls);
  writer.append(step);
  step.calls.emplace_back();
  EXPECT_THROW(writer.append(step), Error);
  EXPECT_THROW(writer.append({.number = 3}), Error);
  EXPECT_EQ(open_trace(file)->read(1)->next()->tensors.back().hash, step.tensors.back().hash);
  EXPECT_THAT(read_whole(), ElementsAre(ElementsAre(1)));
}

TEST_F(TraceFile, ForksWriteAtOnceAndDropTheirParentsWriter) {
  auto parents = std::make_unique<PartWriter>(file, Part{.id = 100});
  parents->append(full_step(1));
  std::vector<pid_t> children;
  for (std::uint64_t id = 1; id <= 6; ++id) {
    children.push_back(in_fork([&] {
      parents.reset();
      PartWriter writer(file, {.id = id});
      for (std::int64_t number = 1; number <= 200; ++number) writer.append(full_step(number));
    }));
  }
  for (std::int64_t number = 2; number <= 200; ++number) parents->append(full_step(number));
  for (const pid_t child : children) EXPECT_EQ(exit_status_of(child), 0);
  EXPECT_EQ(read_whole(), std::vector(7, up_to(200)));
}

// At the limit the kernel writes a part of the chunk, and then kills the writer or fails the write.
TEST_F(TraceFile, AWriterThatStopsWithinAStepSpoilsNothing) {
  for (const bool dies : {true, false}) {
    create_trace(file, {});
    PartWriter other(file, {.id = 1});
    other.append(full_step(1));
    const pid_t child = in_fork([&] {
      PartWriter writer(file, {.id = 2});
      writer.append(long_step(1));
      const rlimit limit{file_size(file) + 3000, RLIM_INFINITY};
      const rlimit no_core{0, 0};
      setrlimit(RLIMIT_FSIZE, &limit);
      setrlimit(RLIMIT_CORE, &no_core);
      std::signal(SIGXFSZ, dies ? SIG_DFL : SIG_IGN);
      writer.append(long_step(2));
    });
    EXPECT_EQ(exit_status_of(child), dies ? -SIGXFSZ : 2);
    EXPECT_THAT(read_whole(), ElementsAre(ElementsAre(1), ElementsAre(1)));
    other.append(full_step(2));
    end_trace(file, {});
    EXPECT_THAT(read_whole(), ElementsAre(ElementsAre(1, 2), ElementsAre(1)));
  }
}

TEST_F(TraceFile, CanBeReadWhileItGrowsAndAfterAKill) {
  const pid_t child = in_fork([&] {
    PartWriter writer(file, {.id = 1});
    for (std::int64_t number = 1; number < 100000; ++number) writer.append(full_step(number));
    pause();
  });
  while (refusal().empty() && file_size(file) < 50000) {
  }
  EXPECT_THAT(refusal(), IsEmpty());
  kill(child, SIGKILL);
  EXPECT_EQ(exit_status_of(child), -SIGKILL);
  const std::vector<std::int64_t> numbers = read_whole().at(0);
  EXPECT_GT(numbers.size(), 100);
  EXPECT_EQ(numbers, up_to(numbers.size()));
}

TEST_F(TraceFile, ALateWriterGetsNeitherIntoAnEndedTraceNorIntoTheNext) {
  PartWriter training(file, {.id = 1});
  PartWriter idle(file, {.id = 2});
  PartWriter later(file, {.id = 3});
  end_trace(file, {});
  const std::string ended = bytes();
  EXPECT_THROW(training.append({}), Error);
  idle.append({.closing = true});
  EXPECT_EQ(bytes(), ended);
  const std::uint64_t older = open_trace(file)->id;
  create_trace(file, {});
  EXPECT_THROW(PartWriter(file, {.id = 4}, older), Error);
  EXPECT_THAT([&] { later.append({}); }, testing::ThrowsMessage<Error>(HasSubstr("replaced")));
  EXPECT_THAT(read_whole(), IsEmpty());
}

}  // namespace
}  // namespace samebits::record
