// Small runs for the tests to vary.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "reports/compare/known.h"
#include "reports/report.h"

namespace samebits::test {

inline const std::string kAvx2 = "torch-cpu/avx2/t1";
inline const std::string kAvx512 = "torch-cpu/avx512/t1";
inline const std::string kThreaded = "torch-cpu/avx2/t2";
inline const std::string kOwn = "samebits-cpu/avx2/t1";
inline const std::string kOwnScalar = "samebits-cpu/scalar/t1";
inline const std::string kSum = "sum/float32/ordinary/4099/contiguous";

Judgement judgement(Verdict verdict, const std::string& cause = "",
                    const std::string& operation = "sum");
Outcome judged(const std::string& hash, const Judgement& gravest = judgement(Verdict::rounding));
Outcome drawn(const std::string& hash, const std::string& draws);
Outcome failed(Status status, const std::string& message = "no reason");
CaseRecord case_of(const std::string& id, std::vector<Result> results);

// With a record for every backend that the cases name. "samebits-*" backends make a promise.
RunRecord run_of(const std::string& name, std::vector<CaseRecord> cases,
                 const std::string& torch = "2.14.1+cu130", const std::string& blas = "MKL 2025");
// One case, kSum, on one backend, kAvx2.
RunRecord run_with(const Outcome& outcome, const std::string& name = "a");
Report report_of(std::vector<RunRecord> runs);

Gpu untested_gpu();
// A `bug` with cause "overflow" in sum/float32/* on torch-cpu/avx2/*, in torch 2.6 to 2.16; and an
// error that says "too large".
const KnownFindings& known_list();

// The message of the Error that the action throws.
std::string error_of(const std::function<void()>& action);
std::string replaced(std::string text, const std::string& from, const std::string& to);

}  // namespace samebits::test
