#include "record/calls/arguments.h"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "core/hash.h"
#include "record/calls/views.h"

namespace samebits::record {
namespace {

using calls::Datum;

constexpr std::size_t kMostOptionLetters = 200;

std::uint64_t hash_of_number(double number) {
  return std::isnan(number) ? 1 : std::bit_cast<std::uint64_t>(number);
}

// A number has one hash, however it is passed.
std::uint64_t hash_of(const Datum& datum, Use use) {
  switch (datum.kind) {
    case Datum::Kind::flag:
    case Datum::Kind::integer: {
      const bool fits = datum.integer >> 53 == datum.integer >> 63;
      return fits ? hash_of_number(static_cast<double>(datum.integer)) : datum.integer;
    }
    case Datum::Kind::real:
      return hash_of_number(datum.real);
    case Datum::Kind::number: {
      const calls::Summary found = summary_of(datum.view, {.number = true});
      const bool fits =
          !datum.view.complex && (is_float(datum.view.format) || std::abs(found.number) < 0x1p53);
      return fits ? hash_of_number(found.number) : found.hash;
    }
    case Datum::Kind::text:
      return Hash().add(std::string_view(datum.text.data, datum.text.size)).value();
    default:
      return use == Use::shape ? form_hash(datum.view) : 2;
  }
}

// Of at most six digits. A computed float32 has more, unless it is a simple fraction.
bool is_short(const Datum& datum) {
  if (datum.kind != Datum::Kind::real && datum.kind != Datum::Kind::number) return true;
  const double number = datum.kind == Datum::Kind::real
                            ? datum.real
                            : summary_of(datum.view, {.number = true}).number;
  if (number == std::trunc(number)) return true;
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.begin(), text.end(), std::abs(number), std::chars_format::scientific).ptr;
  return end - text.begin() <= std::ssize(std::string_view("1.23456e-01"));
}

bool is_option(const Datum& datum, const Slot& slot) {
  return slot.shown && slot.use != Use::ignored && datum.kind >= Datum::Kind::flag &&
         datum.kind <= Datum::Kind::text;
}

void append_value(const Datum& datum, std::string& text) {
  if (datum.kind == Datum::Kind::flag) {
    text += datum.integer != 0 ? "True" : "False";
  } else if (datum.kind == Datum::Kind::integer) {
    fmt::format_to(std::back_inserter(text), "{}", datum.integer);
  } else if (datum.kind == Datum::Kind::real) {
    fmt::format_to(std::back_inserter(text), "{}", datum.real);
  } else {
    text.append(datum.text.data, std::min(datum.text.size, kMostOptionLetters));
  }
}

}  // namespace

std::uint64_t hash_of_arguments(const Habits& habits, Data arguments) {
  std::uint64_t hash = 0;
  bool all_short = true;
  for (const Datum& datum : arguments) {
    const Use use = habits.slots.at(datum.slot).use;
    const bool is_printed = datum.kind == Datum::Kind::tensor && use != Use::shape;
    if (use == Use::ignored || is_printed || datum.kind == Datum::Kind::generator) continue;
    hash = chained(chained(hash, datum.slot), hash_of(datum, use));
    all_short = all_short && is_short(datum);
  }
  return (hash & ~std::uint64_t{1}) | (all_short ? 1 : 0);
}

void append_options(const Habits& habits, Data arguments, std::string& text) {
  for (std::size_t i = 0; i < arguments.size() && text.size() < kMostOptionLetters; ++i) {
    const Datum& datum = arguments[i];
    const Slot& slot = habits.slots.at(datum.slot);
    if (!is_option(datum, slot)) continue;
    const auto is_sibling = [&](std::size_t other) {
      return other < arguments.size() && arguments[other].slot == datum.slot &&
             is_option(arguments[other], slot);
    };
    const bool goes_on = is_sibling(i - 1);
    if (!text.empty()) text += goes_on ? "," : ", ";
    if (!goes_on) text.append(slot.name).append(is_sibling(i + 1) ? "=[" : "=");
    append_value(datum, text);
    if (goes_on && !is_sibling(i + 1)) text += ']';
  }
}

bool is_set(const Habits& habits, Data arguments, std::string_view flag) {
  return std::ranges::any_of(arguments, [&](const Datum& datum) {
    return datum.kind == Datum::Kind::flag && datum.integer != 0 &&
           habits.slots.at(datum.slot).name == flag;
  });
}

std::uint64_t unwanted_results(const Habits& habits, Data arguments) {
  std::uint64_t unwanted = 0;
  std::uint64_t bit = 1;
  for (const Datum& datum : arguments) {
    if (datum.kind != Datum::Kind::flag || habits.slots.at(datum.slot).name != "output_mask") {
      continue;
    }
    if (datum.integer == 0) unwanted |= bit;
    bit <<= 1;
  }
  return unwanted;
}

}  // namespace samebits::record
