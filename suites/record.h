// What one run on one machine measured. reports/ stores, compares and shows these values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/backend.h"
#include "suites/audit_record.h"
#include "suites/shared.h"
#include "verdict/verdict.h"

namespace samebits {

// Raised whenever a case keeps its name and changes its inputs or its meaning.
inline constexpr int kSuiteVersion = 1;

enum class Status : std::uint8_t {
  judged,
  unsupported,  // the backend has no such kernel
  error,        // it refused a valid call
  crash,
  hang,
};

// How far a training run is from the same run in higher precision, after one step.
struct GrowthPoint {
  int step = 0;  // from 1
  double loss = 0;
  // Distance between the parameter vectors, relative to the reference's length.
  double from_float64 = 0;
  std::optional<double> from_mpfr;
};

// One case on one backend.
struct Outcome {
  Status status = Status::judged;
  std::string message;  // why, if it was not judged; the rest is then empty

  std::string output_hash;
  // Of the masks or random stream behind the output; empty if the case draws nothing. Where this
  // differs, two backends were not given the same problem.
  std::string draws_hash;
  bool repeatable = true;  // false if the bits changed between repeats; each was judged
  Errors errors;
  Judgement judgement;  // the gravest
  // The other judgements graver than `rounding`, one for each operation, verdict and cause, so
  // that a known finding cannot hide a new one in the same case.
  std::vector<Judgement> further;
  std::vector<GrowthPoint> growth;
};

// Backends with the very same outcome share one entry.
struct Result {
  SharedList<std::string> backends;
  Shared<Outcome> outcome;
};

struct CaseRecord {
  std::string id;         // "sum/float32/ordinary/4099/contiguous"
  std::string suite;      // as Case::suite gives it
  std::string operation;  // the first part of the id
  std::string input_hash;
  std::vector<Result> results;
};

struct BackendRecord {
  std::string name;
  std::string family;
  std::string promise;  // see BackendSpec
  Description description;
  // What `samebits run` needs besides --case and --backend to run this backend again, such as
  // {"--python", "/opt/env/bin/python"}.
  std::vector<std::string> rerun_arguments;
};

struct RunRecord {
  std::string name;     // the host name, unless the user gave one
  std::string label;    // what the gate matches machines by; empty for the hardware class
  std::string started;  // "2026-01-31T23:59:59Z"
  double seconds = 0;
  std::string samebits_version;
  int suite_version = kSuiteVersion;
  std::string selection;             // "quick", "default", "full" or "audit"
  std::vector<std::string> filters;  // as given: "--suite adam"
  Facts machine;                     // "cpu", "architecture", "cores", "os", ...
  Facts environment;                 // the variables set that can affect arithmetic
  std::uint64_t mpfr_rechecks = 0;   // fast reference values that MPFR confirmed
  std::vector<Gpu> gpus;
  std::vector<BackendRecord> backends;
  std::vector<Skip> skips;
  // Runs that were merged hold equal records at one address, so work can be done once for each.
  std::vector<Shared<CaseRecord>> cases;
  std::optional<AuditRecord> audit;  // in place of cases
};

}  // namespace samebits
