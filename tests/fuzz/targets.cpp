#include "tests/fuzz/targets.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <stdexcept>

#include "core/files.h"
#include "core/hash.h"
#include "core/process.h"
#include "core/wire.h"
#include "judge/files/array_file.h"
#include "record/file/steps.h"
#include "reports/file/codecs.h"
#include "reports/gate/policy.h"
#include "reports/text.h"
#include "reports/views/views.h"
#include "tests/record/full_step.h"

namespace samebits::fuzz {
namespace {

constexpr std::size_t kMostSocketBytes = 65536;  // fits a socket's buffer

template <class Read>
auto unless_refused(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(claim);
}

std::string source_file(const std::string& name) {
  return read_file(SAMEBITS_SOURCE_DIR "/" + name, kMostReportBytes);
}

std::string sample_text() { return source_file("tests/reports/samples/version2.json"); }

// One small case, on so many machines.
Report small_fleet(std::size_t machines) {
  RunRecord run = parse_report(sample_text(), "sample").runs.front();
  run.cases.resize(1);
  run.cases[0].edit().results = {{{run.backends[0].name}, run.cases[0]->results[0].outcome}};
  run.backends.resize(1);
  run.backends[0].description.switches.clear();
  run.skips.clear();
  std::vector<RunRecord> runs(machines, run);
  for (std::size_t i = 0; i < machines; ++i) runs[i].name = std::to_string(i);
  return merge_runs(std::move(runs), {{.name = "gone", .why = Absence::slow}});
}

void show_gate(const Report& report, const GateOptions& options) {
  const Gate gate = check(report, shipped_known_findings(), options);
  const std::string text = check_text(report, gate, {});
  require(printable_lines(text) == text, "check prints only text");
  for (const auto view : {check_json, check_junit, check_markdown}) view(report, gate, {});
}

bool accepts_report(std::string_view bytes) {
  const auto report = unless_refused([&] { return parse_report(bytes, "input"); });
  if (!report) return false;
  const std::string written = serialize_report(*report);
  require(serialize_report(parse_report(written, "output")) == written, "merging again is idle");
  for (const auto view : {merge_text, run_text, case_details_text}) {
    const std::string text = view(*report, shipped_known_findings(), {.verbose = true});
    require(printable_lines(text) == text, "a view prints only text");
  }
  for (const auto view : {merge_text, merge_json}) view(*report, shipped_known_findings(), {});
  static const Report other = small_fleet(2);
  show_gate(*report, {.baseline = &other});
  show_gate(other, {.strict = true, .baseline = &*report});
  return true;
}

std::string compressed(std::string_view text, Compression kind) {
  const std::unique_ptr<Codec> codec = compressor(kind);
  std::string bytes;
  while (!codec->step(text, bytes)) {
  }
  return bytes;
}

std::vector<std::string> report_seeds() {
  const std::string small = serialize_report(small_fleet(2));
  std::string wide = "\xff\xfe";
  for (const char c : small) wide += {c, '\0'};
  return {sample_text(),
          small,
          wide,
          serialize_report(small_fleet(33)),
          compressed(small, Compression::gzip),
          compressed(small, Compression::zstd)};
}

bool accepts_known(std::string_view bytes) {
  const auto known = unless_refused([&] { return parse_known_findings(bytes, "input"); });
  static const Report report = parse_report(sample_text(), "sample");
  if (known) findings_of(report, *known);
  return known.has_value();
}

std::vector<std::string> known_seeds() { return {source_file("reports/known_findings.json")}; }

bool accepts_policy(std::string_view bytes) {
  const auto policy = unless_refused([&] { return parse_policy(bytes, "input"); });
  static const Report report = small_fleet(2);
  if (policy) show_gate(report, {.baseline = &report, .policy = &*policy});
  return policy.has_value();
}

std::vector<std::string> policy_seeds() {
  return {R"([[require]]
backends = ["torch-cuda"]
labels = ["gpu-*"]
[[equal_bits]]
cases = ["sum/*"]
across = ["machines", "backends", "baseline"]
[[allow]]
precision = "tf32"
[[known]]
cases = ["dot/*"]
reason = "reported"
expires = 2030-01-31
[absent]
max = 2
[twins]
must_agree = true
)"};
}

struct MemoryFile {
  explicit MemoryFile(std::string_view bytes) {
    require(write(file.number(), bytes.data(), bytes.size()) == std::ssize(bytes), "it is written");
  }

  Descriptor file{memfd_create("input", MFD_CLOEXEC)};
  std::string path = fmt::format("/proc/self/fd/{}", file.number());
};

template <Tensor (*kRead)(const std::string& path)>
bool accepts_array(std::string_view bytes) {
  const auto tensor = unless_refused([&] { return kRead(MemoryFile(bytes).path); });
  if (tensor) Hash().add(*tensor);  // touches every element
  return tensor.has_value();
}

Tensor npy_at(const std::string& path) { return user::read_npy(path, ""); }
Tensor safetensors_at(const std::string& path) { return user::read_safetensors(path, ""); }

// A header after its length in so many bytes, and then six floats.
std::string array_bytes(const std::string& header, std::size_t length_bytes) {
  std::string length(length_bytes, '\0');
  length[0] = static_cast<char>(header.size());
  return length + header + std::string(24, '?');
}

std::vector<std::string> npy_seeds() {
  const std::string magic("\x93NUMPY\x01\x00", 8);
  return {magic + array_bytes("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n", 2),
          magic + array_bytes("{'descr': '>f2', 'fortran_order': True, 'shape': (2, 3, 2)}\n", 2)};
}

std::vector<std::string> safetensors_seeds() {
  return {array_bytes(
      R"({"__metadata__":{"a":"b"},"x":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]}})", 8)};
}

struct SocketPair {
  static std::array<int, 2> open() {
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "a socket opens");
    return ends;
  }
  explicit SocketPair(std::array<int, 2> ends = open()) : from(ends[0]), to(ends[1]) {}

  Descriptor from;
  Descriptor to;
};

bool accepts_wire(std::string_view bytes) {
  const SocketPair pair;
  bytes = bytes.substr(0, kMostSocketBytes);
  require(write(pair.from.number(), bytes.data(), bytes.size()) == std::ssize(bytes), "it is sent");
  shutdown(pair.from.number(), SHUT_WR);
  const auto call = unless_refused([&] {
    Wire wire(pair.to.number());
    wire.get_message();
    wire.get_description();
    return wire.get_call();
  });
  if (!call) return false;
  for (const auto& [name, tensor] : call->inputs) {
    // Strides of zero can make a few bytes stand for any number of elements.
    if (tensor.size() <= kMostSocketBytes) Hash().add(tensor);
  }
  return true;
}

std::vector<std::string> wire_seeds() {
  const SocketPair pair;
  Wire wire(pair.from.number());
  wire.put(Message::run);
  wire.put(Description{.hardware = {{"device", "cpu"}}});
  wire.put(Call{.operation = "sum",
                .inputs = {{"x", Tensor(Format::float32, {2, 3}).transposed(0, 1)}},
                .attributes = {{"dim", 1.0}, {"path", "fused"}}});
  wire.flush();
  std::string bytes(kMostSocketBytes, '\0');
  const ssize_t count = read(pair.to.number(), bytes.data(), bytes.size());
  return {bytes.substr(0, static_cast<std::size_t>(count))};
}

// Follows each index of a call.
void use(const record::Step& step) {
  Hash hash;
  for (const record::CallPrint& call : step.calls) {
    for (const record::TensorPrint& tensor : step.inputs(call)) hash.add(tensor.form);
    for (const record::TensorPrint& tensor : step.outputs(call)) hash.add(tensor.name);
    if (const Judgement* judgement = step.judgement(call)) hash.add(name_of(judgement->verdict));
  }
}

bool accepts_trace(std::string_view bytes) {
  const MemoryFile file(bytes);
  const auto read = [&] {
    const std::unique_ptr<record::Trace> trace = record::open_trace(file.path);
    for (const record::StoredPart& stored : trace->parts) {
      const std::unique_ptr<record::StepReader> reader = trace->read(stored.part.id);
      while (const std::optional<record::Step> step = reader->next()) use(*step);
    }
    return true;
  };
  return unless_refused(read).has_value();
}

std::vector<std::string> trace_seeds() {
  return {source_file("tests/record/samples/format1.trace")};
}

// A trace's checksums stop almost every mutant, so this takes a step as it is before compression.
bool accepts_step(std::string_view bytes) {
  const std::string_view sizes = bytes.substr(0, sizeof(record::StepSizes));
  const std::string body =
      std::string(sizes) + compressed(bytes.substr(sizes.size()), Compression::zstd);
  const auto step = unless_refused([&] { return record::StepUnpacker().unpack(body); });
  if (step) use(*step);
  return step.has_value();
}

std::vector<std::string> step_seeds() {
  const record::Step step = record::full_step();
  record::Encoder encoder;
  record::Fields<record::Encoder>{encoder}(step, *step.devices);
  const record::StepSizes sizes{static_cast<std::uint32_t>(encoder.outline.bytes().size()),
                                static_cast<std::uint32_t>(encoder.words.bytes().size())};
  std::string bytes(reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
  return {bytes.append(encoder.outline.bytes()).append(encoder.words.bytes())};
}

constexpr std::array kTargets{
    Target{"report", accepts_report, report_seeds},
    Target{"known", accepts_known, known_seeds},
    Target{"policy", accepts_policy, policy_seeds},
    Target{"npy", accepts_array<npy_at>, npy_seeds},
    Target{"safetensors", accepts_array<safetensors_at>, safetensors_seeds},
    Target{"wire", accepts_wire, wire_seeds},
    Target{"trace", accepts_trace, trace_seeds},
    Target{"step", accepts_step, step_seeds}};

}  // namespace

std::span<const Target> targets() { return kTargets; }

}  // namespace samebits::fuzz
