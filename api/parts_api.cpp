// What record/startup/parts.py and its users call, as in record_api.cpp.

#include <cstring>

#include "api/recording.h"

namespace samebits {
namespace {

using record::Recorder;

// `entries` has each key and then its value, and each of those ends with a zero.
record::Part part_of(Recorder& recorder, int kind, std::uint64_t parent, std::int64_t index,
                     const char* entries, int size, const char* file, std::int64_t line) {
  record::Part part{.parent = parent, .kind = static_cast<record::PartKind>(kind), .index = index};
  for (const char* key = entries; key < entries + size;) {
    const char* value = key + std::strlen(key) + 1;
    part.configuration[key] = value;
    key = value + std::strlen(value) + 1;
  }
  if (line > 0) {
    part.configuration[record::kFile] = recorder.keep(file, line).file;
    part.configuration[record::kLine] = std::to_string(line);
  }
  return part;
}

const char* with_part(void (Recorder::*use)(record::Part), auto... description) {
  return with_recorder(
      [&](Recorder& recorder) { (recorder.*use)(part_of(recorder, description...)); });
}

}  // namespace
}  // namespace samebits

using samebits::with_part;
using samebits::with_recorder;
using samebits::record::Recorder;

extern "C" {

const char* samebits_record_part(std::uint64_t* id, std::int64_t* ended_steps) {
  return with_recorder([&](Recorder& recorder) {
    *id = recorder.part().id;
    *ended_steps = recorder.step().number - 1;
  });
}

const char* samebits_record_begin_part(int kind, std::uint64_t parent, std::int64_t index,
                                       const char* entries, int size, const char* file,
                                       std::int64_t line) {
  return with_part(&Recorder::begin_part, kind, parent, index, entries, size, file, line);
}

const char* samebits_record_relabel_part(int kind, std::uint64_t parent, std::int64_t index,
                                         const char* entries, int size, const char* file,
                                         std::int64_t line) {
  return with_part(&Recorder::relabel_part, kind, parent, index, entries, size, file, line);
}

const char* samebits_record_whole_part(int kind, std::uint64_t parent, std::int64_t index,
                                       const char* entries, int size, const char* file,
                                       std::int64_t line) {
  return with_part(&Recorder::write_whole_part, kind, parent, index, entries, size, file, line);
}

const char* samebits_record_delivery(std::uint64_t pass, std::int64_t batch) {
  return with_recorder([&](Recorder& recorder) {
    auto& deliveries = recorder.step().deliveries;
    if (!deliveries.empty() && deliveries.back().pass == pass &&
        deliveries.back().first + deliveries.back().count == batch) {
      ++deliveries.back().count;
    } else if (deliveries.size() < samebits::record::kMostDeliveries) {
      deliveries.push_back({.pass = pass, .first = batch, .count = 1});
    }
  });
}
}
