// The library's side of <samebits/portable_api.h> and of kernels/operators/abi.h.
#include <samebits/portable_api.h>

#include <new>
#include <nlohmann/json.hpp>

#include "api/serving.h"
#include "kernels/operators/catalog.h"
#include "kernels/portable/promise.h"
#include "portable/devices.h"
#include "portable/scopes.h"

namespace {

struct PortableScope : samebits_portable {
  samebits::portable::Scope scope;
  std::string error_text;
  std::string summary_text;
  std::string json_text;
};

}  // namespace

samebits_portable* samebits_begin_portable(bool allow_gaps, const char* isa) {
  auto* const own = new (std::nothrow) PortableScope{};
  if (own == nullptr) return nullptr;
  try {
    own->scope = {.allows_gaps = allow_gaps, .isa = isa == nullptr ? "" : isa};
    open_scope(own->scope);
    own->promise = samebits::portable::kPromise;
    own->isa = own->scope.isa.c_str();
  } catch (const std::exception& cause) {
    own->error = (own->error_text = cause.what()).c_str();
  }
  return own;
}

void samebits_end_portable(samebits_portable* scope) {
  auto& own = *static_cast<PortableScope*>(scope);
  close_scope(own.scope);
  own.summary = (own.summary_text = own.scope.journal.gaps_text()).c_str();
  own.json = (own.json_text = own.scope.journal.json().dump()).c_str();
}

void samebits_free_portable(samebits_portable* scope) {
  auto* const own = static_cast<PortableScope*>(scope);
  if (own != nullptr) close_scope(own->scope);
  delete own;
}

// For the start-up code of `samebits portable`. Returns null, or why it cannot.
extern "C" const char* samebits_portable_join() {
  thread_local std::string complaint;
  try {
    samebits::portable::join_command();
    return nullptr;
  } catch (const std::exception& cause) {
    return (complaint = cause.what()).c_str();
  }
}

namespace samebits::operators {

void samebits_portable_plan(const Signature* signature, Plan* plan) {
  *plan = plan_for(*signature);
}

void samebits_portable_run(const Request* request, const Services* services, Reply* reply) {
  portable::serve(*request, *services, *reply);
}

const char* samebits_portable_gap(const Gap* gap) {
  // An audit reruns calls in float64, only to compare.
  if (Serving::is_rerunning()) return nullptr;
  thread_local std::string error;
  error = portable::meet_gap(
      {gap->name, gap->subject, gap->file, gap->line, gap->module, gap->backward});
  return error.empty() ? nullptr : error.c_str();
}

}  // namespace samebits::operators
