// The arithmetic of the views that the hook describes.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/calls_abi.h"
#include "core/fingerprint_definition.h"

namespace samebits::record {

using calls::View;

// Of two hashes, in this order. Never 0.
constexpr std::uint64_t chained(std::uint64_t first, std::uint64_t second) {
  return fingerprint::mixed(fingerprint::mixed(first) + second) | 1;
}

inline std::span<const std::int64_t> shape_of(const View& view) {
  return {view.shape, static_cast<std::size_t>(view.rank)};
}

std::int64_t elements_of(const View& view);
std::int64_t element_bytes(const View& view);
// A hash of the format and shape.
std::uint64_t form_hash(const View& view);
// The same, with where in the storage each element lies.
std::uint64_t geometry_of(const View& view);
std::string form_of(const View& view);
// Of a view that can be written to, so that no two elements share a place.
bool covers_storage(const View& view);
// Visits each stretch of neighbouring elements: its first one's place in the storage, and its
// length.
void for_each_stretch(const View& view,
                      const std::function<void(std::int64_t, std::int64_t)>& visit);

// Of host memory. It is the same with a team and without.
calls::Summary summary_of(const View& view, calls::Wants wants, calls::Team team = nullptr);

}  // namespace samebits::record
