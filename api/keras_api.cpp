// What record/startup/tf and record/startup/snapshots.py call, as in record_api.cpp.

#include "api/recording.h"
#include "record/keras_adam.h"
#include "record/roles.h"

extern "C" {

// `role` is left as it is if the name says nothing.
const char* samebits_record_role_named(const char* name, int* role) {
  return samebits::complaint_of([&] {
    if (const auto named = samebits::record::role_named(name)) *role = static_cast<int>(*named);
  });
}

// `numbers` are those of a KerasAdamUpdate, in its order. The arrays are dense: the gradient, and
// then each tensor of the state before and after.
const char* samebits_record_keras_adam(const char* variable, const double* numbers,
                                       bool is_keras_own, const char* device, const char* format,
                                       std::int64_t size, std::byte* const* arrays, int count,
                                       const char* file, std::int64_t line) {
  using namespace samebits;
  return with_recorder([&](record::Recorder& recorder) {
    const std::optional<Format> known = format_named(format);
    if (!known || size == 0) return;
    const auto tensor = [&](int i) {
      return Tensor::over(*known, {arrays[i], static_cast<std::size_t>(size) * size_of(*known)});
    };
    record::KerasAdamUpdate update{.step = numbers[0],
                                   .lr = numbers[1],
                                   .beta1 = numbers[2],
                                   .beta2 = numbers[3],
                                   .epsilon = numbers[4],
                                   .weight_decay = numbers[5],
                                   .is_keras_own = is_keras_own,
                                   .gradient = tensor(0)};
    for (int i = 1; i + 1 < count; i += 2) {
      update.before.push_back(tensor(i));
      update.after.push_back(tensor(i + 1));
    }
    record::add_keras_adam(recorder, variable, update, device, recorder.keep(file, line));
  });
}
}
