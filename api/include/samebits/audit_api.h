// The C interface of an audit within one's own process. Python's samebits.audit and
// <samebits/audit.h> are both written on it.
// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C
#ifndef SAMEBITS_AUDIT_API_H
#define SAMEBITS_AUDIT_API_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// As the flags of `samebits audit`. A text that is NULL has its default.
typedef struct samebits_audit_options {
  bool all;
  bool strict;
  const char* output;
  const char* calls;
  const char* reproducers;  // empty for none
  const char* name;
  const char* label;
} samebits_audit_options;

typedef struct samebits_audit {
  const char* error;   // NULL, or why the last step failed
  const char* folder;  // for the hook
  // Once it is concluded:
  int status;  // that of `samebits audit`
  const char* summary;
  const char* json;
} samebits_audit;

// Returns NULL only if there is no memory.
samebits_audit* samebits_begin_audit(const samebits_audit_options* options);
// After the hook has stopped. `failure` is NULL, or follows "the program": "raised ValueError".
void samebits_conclude_audit(samebits_audit* audit, const char* failure);
void samebits_free_audit(samebits_audit* audit);

// These are the hook's, which is compiled against the program's own LibTorch.
// Returns NULL, or why it cannot.
const char* samebits_watch(const char* folder);
void samebits_unwatch(void);
void samebits_note_flushing(bool requested);

#ifdef __cplusplus
}
#endif
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)
