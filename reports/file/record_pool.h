// Keeps one copy of each distinct record, however many runs have it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "suites/record.h"

namespace samebits {

// 128 bits of XXH3: wide enough to stand for the content.
struct Digest {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  auto operator<=>(const Digest&) const = default;
};

Digest digest_of(std::string_view bytes);

struct DigestHash {
  std::size_t operator()(const Digest& digest) const noexcept { return digest.low; }
};

template <class Value>
using ByDigest = std::unordered_map<Digest, Value, DigestHash>;

class RecordPool {
 public:
  // Each replaces its argument by the first equal one that it was given, and returns a digest of
  // all that a report keeps of it.
  Digest share(Shared<CaseRecord>& record);
  Digest share(Shared<Outcome>& outcome);
  Digest share(SharedList<std::string>& backends);

 private:
  template <class Value, class Describe>
  Digest share(Value& value, ByDigest<Value>& kept, Describe describe);

  ByDigest<Shared<CaseRecord>> records_;
  ByDigest<Shared<Outcome>> outcomes_;
  ByDigest<SharedList<std::string>> backend_lists_;
  std::unordered_map<const void*, Digest> digests_;  // of those that are kept
};

}  // namespace samebits
