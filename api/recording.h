// How the C functions that record reach the recorder.
#pragma once

#include <string>

#include "core/environment.h"
#include "record/recorder.h"

namespace samebits {

// Null, or what the work threw. That text lasts until this thread fails again.
template <class Work>
const char* complaint_of(Work work) noexcept {
  thread_local std::string complaint;
  try {
    const DefaultEnvironment environment;
    work();
    return nullptr;
  } catch (const std::exception& error) {
    complaint = error.what();
    return complaint.c_str();
  }
}

template <class Work>
const char* with_recorder(Work work) noexcept {
  return complaint_of([&] {
    record::Recorder& recorder = *record::Recorder::current();
    const std::scoped_lock lock(recorder.mutex);
    work(recorder);
  });
}

}  // namespace samebits
