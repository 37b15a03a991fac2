// What a page says about the matrix's groups, columns and results.
#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "reports/html/matrix.h"

namespace samebits {

struct GroupWords {
  std::string title;     // "node-1 +399"
  std::string subtitle;  // "PyTorch 2.14.1, MKL 2026.1"
  std::vector<std::string> names;
  std::set<std::string> labels;
  std::set<std::string> descriptions;
  std::set<std::string> skips;
};

// `names` are the report's shown names.
GroupWords words_for(const MachineGroup& group, const Report& report,
                     const std::vector<std::string>& names);

// "torch-cpu/avx2/t1 +1"
std::string short_title_of(const MatrixColumn& column, const MachineGroup& group);
std::string backends_text(const MatrixColumn& column, const MachineGroup& group);

// Whether it gets a letter, which results with equal bits share.
bool has_steady_bits(const MatrixResult& result);
// What follows the letter.
std::string mark_of(const MatrixResult& result);
// Its evidence and its errors, a line each.
std::vector<std::string> notes_on(const MatrixResult& result);

struct LegendItem {
  const char* mark;
  const char* style;
  const char* meaning;
};
inline constexpr std::array kMatrixLegend{
    LegendItem{"A", "series0", "within a row, equal letters are equal bits"},
    LegendItem{"A!", "bad", "a fault"},
    LegendItem{"×", "bad", "crash, hang or error"},
    LegendItem{"A*", "warning", "known finding"},
    LegendItem{"A†", "warning", "requested precision"},
    LegendItem{"A?", "warning", "unproven"},
    LegendItem{"~", "series0", "changes between repeats"},
    LegendItem{"·", "blank", "not run"}};

// "float32" from "sum/float32/..."; empty if the id names none.
std::string format_in(const std::string& case_id);

}  // namespace samebits
