#include <samebits/audit_api.h>

#include <fstream>
#include <new>

#include "audit/session.h"
#include "core/environment.h"
#include "core/files.h"

namespace samebits::api {
namespace {

struct ScopedAudit : samebits_audit {
  std::optional<audit::Session> session;
  std::optional<std::filesystem::path> output;
  std::string error_text;
  std::string summary_text;
  std::string json_text;

  template <class Work>
  void attempt(Work work) {
    const DefaultEnvironment environment;
    try {
      work();
    } catch (const std::exception& cause) {
      error_text = cause.what();
      error = error_text.c_str();
      status = 2;
    }
  }
};

audit::Options audit_options_from(const samebits_audit_options& given) {
  audit::Options options{.all = given.all, .strict = given.strict};
  if (given.calls != nullptr) options.calls = given.calls;
  if (given.reproducers != nullptr) options.reproducers = given.reproducers;
  if (given.name != nullptr) options.name = given.name;
  if (given.label != nullptr) options.label = given.label;
  std::ifstream words("/proc/self/cmdline");
  for (std::string word; std::getline(words, word, '\0');) options.command.push_back(word);
  return options;
}

}  // namespace
}  // namespace samebits::api

using samebits::api::ScopedAudit;

samebits_audit* samebits_begin_audit(const samebits_audit_options* options) {
  auto* const audit = new (std::nothrow) ScopedAudit{};
  if (audit == nullptr) return nullptr;
  audit->attempt([&] {
    if (options->output != nullptr) {
      samebits::require_writable(options->output);
      audit->output = std::filesystem::absolute(options->output);
    }
    audit->folder =
        audit->session.emplace(samebits::api::audit_options_from(*options)).folder().c_str();
  });
  return audit;
}

void samebits_conclude_audit(samebits_audit* audit, const char* failure) {
  ScopedAudit& scoped = *static_cast<ScopedAudit*>(audit);
  scoped.attempt([&] {
    const samebits::audit::Conclusion conclusion =
        scoped.session.value().conclude(failure == nullptr ? "" : failure);
    scoped.status = conclusion.status;
    scoped.summary = (scoped.summary_text = conclusion.text()).c_str();
    scoped.json = (scoped.json_text = conclusion.json()).c_str();
    if (scoped.output) save_report(*scoped.output, conclusion.report);
  });
}

void samebits_free_audit(samebits_audit* audit) { delete static_cast<ScopedAudit*>(audit); }
