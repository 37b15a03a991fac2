#include "trace/pieces/parallel.h"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

#include "core/process.h"

namespace samebits {
namespace {

// Starting a thread costs as much as screening some 2^14 elements.
constexpr std::size_t kElementsPerThread = std::size_t{1} << 17;
// A piece's doubles take several times its tensors' bytes, so only this share is open at once.
constexpr std::size_t kPiecesPerThread = 4;

}  // namespace

void for_each_in_parallel(std::size_t count, std::size_t size,
                          const std::function<void(std::size_t)>& job) {
  std::size_t threads = std::min({count, count * size / kElementsPerThread,
                                  std::max<std::size_t>(2, count / kPiecesPerThread)});
  if (threads > 1) threads = std::min(threads, static_cast<std::size_t>(usable_cores()));
  std::atomic<std::size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto work = [&] {
    for (std::size_t number = next++; number < count; number = next++) {
      try {
        job(number);
      } catch (...) {
        failures[number] = std::current_exception();
        next = count;
      }
    }
  };
  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  while (helpers.size() + 1 < threads) {
    try {
      helpers.emplace_back(work);
    } catch (const std::system_error&) {
      break;  // the process is at its limit, and the threads that exist do all the work
    }
  }
  work();
  for (std::thread& helper : helpers) helper.join();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace samebits
