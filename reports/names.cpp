#include "reports/names.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <span>

namespace samebits {
namespace {

constexpr std::array<std::string_view, 5> kStatuses{"judged", "unsupported", "error", "crash",
                                                    "hang"};
constexpr std::array<std::string_view, 3> kAbsences{"dead", "slow", "failed"};

constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
constexpr std::uint64_t kExponent = std::uint64_t{0x7ff} << 52;
constexpr std::uint64_t kFraction = (std::uint64_t{1} << 52) - 1;
constexpr std::uint64_t kQuiet = std::uint64_t{1} << 51;

template <class Enum>
std::optional<Enum> value_named(std::span<const std::string_view> names, std::string_view name) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(Status status) { return kStatuses.at(static_cast<std::size_t>(status)); }

std::optional<Status> status_named(std::string_view name) {
  return value_named<Status>(kStatuses, name);
}

std::string_view name_of(Absence absence) {
  return kAbsences.at(static_cast<std::size_t>(absence));
}

std::optional<Absence> absence_named(std::string_view name) {
  return value_named<Absence>(kAbsences, name);
}

std::string non_finite_name(double value) {
  const std::string sign = std::signbit(value) ? "-" : "";
  const std::uint64_t fraction = std::bit_cast<std::uint64_t>(value) & kFraction;
  if (fraction == 0) return sign + "inf";
  return fraction == kQuiet ? sign + "nan" : fmt::format("{}nan({:#x})", sign, fraction);
}

std::optional<double> non_finite_named(std::string_view name) {
  constexpr std::string_view kOpening = "nan(0x";
  const bool negative = name.starts_with('-');
  const std::string_view rest = name.substr(negative ? 1 : 0);
  std::uint64_t fraction = rest == "nan" ? kQuiet : 0;
  if (rest.starts_with(kOpening)) {
    std::from_chars(rest.data() + kOpening.size(), rest.data() + rest.size(), fraction, 16);
  }
  const auto value =
      std::bit_cast<double>((negative ? kSign : 0) | kExponent | (fraction & kFraction));
  // Each value has one spelling, so this refuses everything else.
  if (non_finite_name(value) != name) return std::nullopt;
  return value;
}

}  // namespace samebits
