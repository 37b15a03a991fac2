// Gives the LibTorch operations of a scope the same bits on every machine, from C++17 or later.
// docs/portable.md is the manual.
#pragma once

#include <samebits/portable_api.h>

#include <cstdio>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

namespace samebits {
inline namespace v1 {

// As the flags of `samebits portable`.
struct PortableSettings {
  bool allow_gaps = false;
  std::string isa;
};

// Holds for every thread while it lives. A gap throws c10::Error where it is met, and the gaps that
// were allowed are listed on standard error at the end. Failures to begin throw std::runtime_error.
class PortableGuard {
 public:
  explicit PortableGuard(const PortableSettings& settings = {})
      : scope_(samebits_begin_portable(settings.allow_gaps, settings.isa.c_str()),
               samebits_free_portable),
        lists_gaps_(settings.allow_gaps) {
    if (!scope_) throw std::bad_alloc();
    const char* const error = scope_->error != nullptr ? scope_->error : samebits_portable_attach();
    if (error != nullptr) throw std::runtime_error(error);
  }
  PortableGuard(const PortableGuard&) = delete;
  PortableGuard& operator=(const PortableGuard&) = delete;
  ~PortableGuard() {
    samebits_portable_detach();
    samebits_end_portable(scope_.get());
    if (lists_gaps_) std::fputs(scope_->summary, stderr);
  }

  // The name of the bits: "portable-1".
  [[nodiscard]] const char* promise() const { return scope_->promise; }

 private:
  std::unique_ptr<samebits_portable, void (*)(samebits_portable*)> scope_;
  bool lists_gaps_;
};

}  // namespace v1
}  // namespace samebits
