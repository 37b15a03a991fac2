// Reads reports one after another, and keeps each distinct record once.
#pragma once

#include <cstdint>
#include <string_view>

#include "reports/file/byte_reader.h"
#include "reports/file/record_pool.h"
#include "reports/report.h"

namespace samebits {

class ReportReader {
 public:
  // Adds the runs and absent machines in these bytes to `report`, unmerged.
  void read(ByteSource stored, std::string_view source, Report& report);

 private:
  class File;

  RecordPool pool_;
  // Most of a fleet's cases are spelled exactly like an earlier one, and need no parsing.
  ByDigest<Shared<CaseRecord>> cases_by_text_;
  // What a few references in a file can multiply, over all the files.
  std::uint64_t results_ = 0;
  std::uint64_t finding_bytes_ = 0;
};

}  // namespace samebits
