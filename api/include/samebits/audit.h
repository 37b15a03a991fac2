// Audits the LibTorch operations of a scope, from C++17 or later. docs/hook.md is the manual.
#pragma once

#include <samebits/audit_api.h>

#include <cstdio>
#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

namespace samebits {
inline namespace v1 {

// As the flags of `samebits audit`.
struct AuditSettings {
  bool all = false;
  bool strict = false;
  bool quiet = false;  // print no summary on standard error
  std::string output;  // the report's file, if any
  std::string calls;
  std::string reproducers = "samebits-findings";  // empty for none
  std::string name;
  std::string label;
};

struct AuditResult {
  int status = 2;  // 0 clean, 1 a finding that fails, 2 nothing was judged
  std::string summary;
  std::string json;  // as `samebits audit --json` prints it, with the findings
};

// Audits every thread while it lives. One at a time. Failures throw std::runtime_error.
class AuditGuard {
 public:
  explicit AuditGuard(const AuditSettings& settings = {}) : quiet_(settings.quiet) {
    const auto if_any = [](const std::string& text) {
      return text.empty() ? nullptr : text.c_str();
    };
    const samebits_audit_options options{settings.all,
                                         settings.strict,
                                         if_any(settings.output),
                                         if_any(settings.calls),
                                         settings.reproducers.c_str(),
                                         settings.name.c_str(),
                                         settings.label.c_str()};
    audit_.reset(samebits_begin_audit(&options));
    if (!audit_) throw std::bad_alloc();
    throw_if(audit_->error);
    throw_if(samebits_watch(audit_->folder));
    samebits_note_flushing(true);  // who set that mode cannot be seen here
  }
  AuditGuard(const AuditGuard&) = delete;
  AuditGuard& operator=(const AuditGuard&) = delete;
  ~AuditGuard() {
    try {
      conclude(std::uncaught_exceptions() > exceptions_ ? "threw an exception" : nullptr);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "samebits: %s\n", error.what());
    }
  }

  // Ends the audit before the scope does.
  const AuditResult& finish() {
    conclude(nullptr);
    return result_;
  }

 private:
  using Audit = std::unique_ptr<samebits_audit, void (*)(samebits_audit*)>;

  static void throw_if(const char* error) {
    if (error != nullptr) throw std::runtime_error(error);
  }

  void conclude(const char* failure) {
    const Audit audit = std::move(audit_);
    if (!audit) return;
    samebits_unwatch();
    samebits_conclude_audit(audit.get(), failure);
    if (audit->json != nullptr) result_ = {audit->status, audit->summary, audit->json};
    if (!quiet_) std::fputs(result_.summary.c_str(), stderr);
    throw_if(audit->error);
  }

  Audit audit_{nullptr, samebits_free_audit};
  AuditResult result_;
  bool quiet_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace v1
}  // namespace samebits
