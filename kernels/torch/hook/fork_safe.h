#pragma once

#include <pthread.h>

#include <mutex>

namespace samebits::hook {

// Guards the hook's tables, and is never held while waiting for Python's lock. A fork waits for it,
// so that the child finds them whole.
inline std::mutex& table_mutex() {
  static auto* const only = [] {
    pthread_atfork([] { table_mutex().lock(); }, [] { table_mutex().unlock(); },
                   [] { table_mutex().unlock(); });
    return new std::mutex;  // threads may outlive static destructors
  }();
  return *only;
}

}  // namespace samebits::hook
