// Reads this thread's Python frames. It runs no Python code, so tracers and torch.compile see none.
#pragma once

#include <cstdint>
#include <string_view>

namespace samebits::hook {

// The texts last as long as the process.
struct Site {
  std::string_view file;
  std::int64_t line = 0;
  std::string_view module;
};

// The innermost torch.nn.Module, and the innermost line of the user's own: outside torch, installed
// packages and the standard library. Failing that, a package's line, or else the innermost.
// Empty on a thread without Python.
Site python_site();
// Only the frames that autograd's engine has called, and only a line of the user's own.
Site python_site_within_backward();

}  // namespace samebits::hook
