#include "reports/file/record_pool.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <type_traits>

#include "reports/text.h"

namespace samebits {
namespace {

// Values as bytes that are equal only if the values are. Structs are taken apart by structured
// bindings, which stop compiling when one gains a field.
class Content {
 public:
  template <class... Values>
  Content& add(const Values&... values) {
    (put(values), ...);
    return *this;
  }
  [[nodiscard]] Digest digest() const { return digest_of(bytes_); }

 private:
  template <class Number>
    requires std::is_scalar_v<Number>
  void put(Number number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  void put(const std::string& text) {
    const std::string stored = valid_utf8(text);
    put(stored.size());
    bytes_ += stored;
  }

  template <class Value>
  void put(const std::optional<Value>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  template <class Value>
  void put(const std::vector<Value>& values) {
    put(values.size());
    for (const Value& value : values) put(value);
  }

  void put(const Facts& facts) {
    put(facts.size());
    for (const auto& [name, value] : facts) add(name, value);
  }

  void put(const Digest& digest) { add(digest.low, digest.high); }

  void put(const Element& element) {
    const auto& [output, index, got, truth, float64, error, allowance] = element;
    add(output, index, got, truth, float64, error, allowance);
  }

  void put(const GrowthPoint& point) {
    const auto& [step, loss, from_float64, from_mpfr] = point;
    add(step, loss, from_float64, from_mpfr);
  }

  void put(const Judgement& judgement) {
    const auto& [operation, verdict, cause, evidence, requested_by, detail, worst, measured,
                 not_kept_in_reports] = judgement;
    add(operation, verdict, cause, evidence, requested_by, detail, worst, measured);
  }

  void put(const Outcome& outcome) {
    const auto& [status, message, output_hash, draws_hash, repeatable, errors, judgement, further,
                 growth] = outcome;
    add(status, message);
    if (status != Status::judged) return;
    const auto& [reference, reference_ulps, float64, float64_ulps] = errors;
    add(output_hash, draws_hash, repeatable, reference, reference_ulps, float64, float64_ulps,
        judgement, further, growth);
  }

  std::string bytes_;
};

}  // namespace

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {.low = hash.low64, .high = hash.high64};
}

template <class Value, class Describe>
Digest RecordPool::share(Value& value, ByDigest<Value>& kept, Describe describe) {
  if (const auto known = digests_.find(value.get()); known != digests_.end()) return known->second;
  const Digest digest = describe();
  const auto [first, is_new] = kept.try_emplace(digest, value);
  if (is_new) digests_.emplace(value.get(), digest);
  value = first->second;
  return digest;
}

Digest RecordPool::share(Shared<Outcome>& outcome) {
  return share(outcome, outcomes_, [&] { return Content().add(*outcome).digest(); });
}

Digest RecordPool::share(SharedList<std::string>& backends) {
  return share(backends, backend_lists_, [&] { return Content().add(*backends).digest(); });
}

Digest RecordPool::share(Shared<CaseRecord>& record) {
  return share(record, records_, [&] {
    const auto& [id, suite, operation, input_hash, own_results] = *record;
    Content content;
    content.add(id, suite, operation, input_hash);
    std::vector<Result> results = own_results;
    bool replaced = false;
    for (Result& result : results) {
      const Result own = result;
      const Digest backends = share(result.backends);
      content.add(backends, share(result.outcome));
      replaced = replaced || result.backends.get() != own.backends.get() ||
                 result.outcome.get() != own.outcome.get();
    }
    if (replaced) record.edit().results = std::move(results);
    return content.digest();
  });
}

}  // namespace samebits
