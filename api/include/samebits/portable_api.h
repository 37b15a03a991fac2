// The C interface of a portable scope within one's own process. Python's samebits.portable and
// <samebits/portable.h> are both written on it.
// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C
#ifndef SAMEBITS_PORTABLE_API_H
#define SAMEBITS_PORTABLE_API_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct samebits_portable {
  const char* error;    // NULL, or why it could not begin
  const char* promise;  // the name of the bits
  const char* isa;
  // Once it has ended:
  const char* summary;  // lists the gaps; empty if there was none
  const char* json;
} samebits_portable;

// As the flags of `samebits portable`; `isa` may be NULL. Returns NULL only if there is no memory.
samebits_portable* samebits_begin_portable(bool allow_gaps, const char* isa);
void samebits_end_portable(samebits_portable* scope);
void samebits_free_portable(samebits_portable* scope);

// These are the binding's, which is compiled against the program's own LibTorch. They nest, and
// belong within a scope. The first returns NULL, or why it cannot.
const char* samebits_portable_attach(void);
void samebits_portable_detach(void);

#ifdef __cplusplus
}
#endif
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)
