// What record/startup/library.py calls. Not a public interface: both come from one installation.
// Each function returns null, or the text of an error, which lasts until this thread calls again.

#include <cstring>

#include "api/recording.h"
#include "core/hash.h"
#include "record/fingerprint.h"

namespace samebits {
namespace {

using record::Item;
using record::Reading;
using record::Recorder;

Reading reading_of(const Tensor& tensor, record::Role role) {
  Reading reading{.hash = record::fingerprint_of(tensor)};
  const bool is_data = role == record::Role::batch || role == record::Role::other;
  if (is_data && tensor.size() < record::kLeastSketched) return reading;
  if (is_float(tensor.format())) reading.sketch = record::sketch_of(tensor);
  if (tensor.size() == 1 && tensor.rank() == 0) reading.number = tensor.values().front();
  return reading;
}

Reading reading_of(std::span<std::byte> bytes) {
  return {.hash = record::fingerprint_of(Tensor::over(Format::uint8, bytes))};
}

}  // namespace
}  // namespace samebits

using samebits::with_recorder;
using samebits::record::Recorder;

extern "C" {

const char* samebits_record_start(const char* folder) {
  return samebits::complaint_of([&] { Recorder::start(folder); });
}

// An array in host memory, row-major without gaps.
const char* samebits_record_array(int role, const char* name, bool after, const char* format,
                                  const std::int64_t* shape, int rank, std::byte* data) {
  using namespace samebits;
  return with_recorder([&](Recorder& recorder) {
    const std::optional<Format> known = format_named(format);
    if (!known) return recorder.note_gap("state", std::string(name) + " (" + format + ")");
    const Shape extents(shape, shape + rank);
    Shape strides(extents.size(), 1);
    for (std::size_t dim = extents.size(); dim > 1; --dim) {
      strides[dim - 2] = strides[dim - 1] * extents[dim - 1];
    }
    const Tensor tensor = Tensor::over(*known, {data, element_count(extents) * size_of(*known)})
                              .view(extents, strides, 0);
    Item& item = recorder.item(static_cast<record::Role>(role), name);
    item.form = recorder.keep(record::form_of(*known, extents));
    (after ? item.after : item.before) = reading_of(tensor, item.role);
  });
}

const char* samebits_record_number(int role, const char* name, bool after, double value) {
  return samebits_record_array(role, name, after, "float64", nullptr, 0,
                               std::as_writable_bytes(std::span(&value, 1)).data());
}

// An option that is no number.
const char* samebits_record_text(int role, const char* name, const char* value) {
  using namespace samebits;
  return with_recorder([&](Recorder& recorder) {
    Item& item = recorder.item(static_cast<record::Role>(role), name);
    item.form = recorder.keep(value);
    item.before = Reading{.hash = Hash().add(item.form).value() | 1};
  });
}

const char* samebits_record_generator(const char* name, std::byte* before, int before_size,
                                      std::byte* after, int after_size, int seeding,
                                      const char* file, std::int64_t line) {
  using namespace samebits;
  return with_recorder([&](Recorder& recorder) {
    const Reading found = reading_of(std::span(before, static_cast<std::size_t>(before_size)));
    const Reading left = reading_of(std::span(after, static_cast<std::size_t>(after_size)));
    Item& item = recorder.item(record::Role::generator, name);
    item.before = found;
    item.after = left;
    item.used = found.hash != left.hash;
    item.seeding = static_cast<record::Seeding>(seeding);
    item.source = recorder.keep(file, line);
  });
}

const char* samebits_record_draw(const char* generator, const char* function, const char* file,
                                 std::int64_t line) {
  return with_recorder([&](Recorder& recorder) {
    recorder.item(samebits::record::Role::generator, generator)
        .draws.push_back({recorder.keep(function), recorder.keep(file, line)});
  });
}

// Each of the names ends with a zero.
const char* samebits_record_sources(int role, const char* names, int size, const char* file,
                                    std::int64_t line) {
  using namespace samebits;
  return with_recorder([&](Recorder& recorder) {
    const record::SourceLine source = recorder.keep(file, line);
    for (const char* name = names; name < names + size; name += std::strlen(name) + 1) {
      recorder.item(static_cast<record::Role>(role), name).source = source;
    }
  });
}

// What an Item has besides its readings. `descent` has a bit each for learned, drawn and outside.
const char* samebits_record_traits(int role, const char* name, int descent, bool used, int seeding,
                                   const char* file, std::int64_t line) {
  using namespace samebits;
  return with_recorder([&](Recorder& recorder) {
    Item& item = recorder.item(static_cast<record::Role>(role), name);
    item.descent = {(descent & 1) != 0, (descent & 2) != 0, (descent & 4) != 0};
    item.used = used;
    item.seeding = static_cast<record::Seeding>(seeding);
    item.source = recorder.keep(file, line);
  });
}

const char* samebits_record_gap(const char* kind, const char* name) {
  return with_recorder([&](Recorder& recorder) { recorder.note_gap(kind, name); });
}

// `samples` is 0 if the caller does not know.
const char* samebits_record_end_step(const char* file, std::int64_t line, std::int64_t samples) {
  return with_recorder([&](Recorder& recorder) {
    recorder.step().source = recorder.keep(file, line);
    if (samples > 0) recorder.step().samples = samples;
    recorder.end_step();
  });
}

const char* samebits_record_end_part() {
  return with_recorder([](Recorder& recorder) { recorder.end_part(); });
}
}
