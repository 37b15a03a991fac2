#pragma once

#include <cstddef>
#include <functional>

namespace samebits {

// Runs job(0) to job(count - 1), each on about `size` elements, on as many cores as pay. Threads
// live for this call only, so a fork finds none, and they inherit the caller's floating-point
// environment. Rethrows the exception of the first job that threw one.
void for_each_in_parallel(std::size_t count, std::size_t size,
                          const std::function<void(std::size_t)>& job);

}  // namespace samebits
