// Parsing JSON within limits, and in pieces, so that a large file is never in memory.
#pragma once

#include <functional>
#include <string_view>

#include "reports/file/byte_reader.h"
#include "reports/file/json_reader.h"

namespace samebits {

// Takes the elements of chosen lists one by one; those lists stay empty in the parsed document.
// A list is named by the fields that lead to it, as in "runs.cases".
class JsonStream {
 public:
  virtual ~JsonStream() = default;

  // The document so far, after each number or text at its top level.
  virtual void preview(const JsonNode& root) = 0;
  [[nodiscard]] virtual bool wants(std::string_view list) const = 0;
  // Offered before an object in such a list is parsed, with a way to get its text, which is empty
  // if it is too long or has no end. Returning true stands for take(), and saves the parsing.
  virtual bool take_unparsed(std::string_view list,
                             const std::function<std::string_view()>& text) = 0;
  virtual void take(std::string_view list, const JsonNode& element) = 0;
};

// Parses the text and hands its root to `use`. Puts `source` into any Error, theirs included.
void read_json(ByteSource text, std::string_view source,
               const std::function<void(const JsonNode&)>& use, JsonStream* stream = nullptr);

}  // namespace samebits
