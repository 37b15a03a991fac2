#include "trace/pieces/tiling.h"

#include <algorithm>

#include "core/views.h"
#include "reference/rule.h"

namespace samebits {
namespace {

// As doubles, these elements take 256 KiB.
constexpr double kCachedElements = 1 << 15;
// A cut across cache lines wastes them, so only a very large piece gets one.
constexpr std::size_t kLineElements = 16;
constexpr double kLargePiece = 1 << 20;
// Exact pieces keep enough outputs to show a narrowing or a rounding mode; fewer if each is costly.
constexpr double kExactOutputs = 1024;
constexpr double kFewestExactOutputs = 64;
constexpr double kExactElements = 1 << 16;

std::size_t total_size(const Tensors& tensors) {
  std::size_t size = 0;
  for (const auto& [name, tensor] : tensors) size += tensor.size();
  return size;
}

}  // namespace

std::size_t Piece::output_size() const { return total_size(outputs); }
std::size_t Piece::size() const { return total_size(call.inputs) + output_size(); }

Piece Piece::copied() const {
  Piece copy = *this;
  for (Tensors* tensors : {&copy.call.inputs, &copy.outputs}) {
    for (auto& [name, tensor] : *tensors) {
      const Tensor dense = tensor.contiguous();
      const std::size_t bytes = dense.size() * size_of(dense.format());
      tensor = dense;
      if (bytes == dense.storage().size()) continue;
      tensor = Tensor(dense.format(), dense.shape());
      std::copy_n(dense.data(), bytes, tensor.data());
    }
  }
  return copy;
}

Shape coordinates_of(std::size_t index, const Shape& shape) {
  Shape coordinates(shape.size());
  auto rest = static_cast<std::int64_t>(index);
  for (std::size_t dim = shape.size(); dim-- > 0 && rest > 0; rest /= shape[dim]) {
    coordinates[dim] = rest % shape[dim];
  }
  return coordinates;
}

std::size_t index_of(const Shape& coordinates, const Shape& shape) {
  std::int64_t index = 0;
  for (std::size_t dim = 0; dim < shape.size(); ++dim)
    index = (index * shape[dim]) + coordinates[dim];
  return static_cast<std::size_t>(index);
}

Tiling::Tiling(const Piece& whole, Grain grain) : whole_(whole) {
  const double small = grain == Grain::cache ? kCachedElements : kFewestExactOutputs;
  if (static_cast<double>(whole.size()) <= small || whole.output_size() == 0) return;
  for (const Axis& axis : rule_for(whole.call.operation).axes(whole.call)) add_cut(axis);
  std::ranges::stable_sort(cuts_, std::greater(), &Cut::stride);
  while (halve(grain)) {
  }
  std::erase_if(cuts_, [](const Cut& cut) { return cut.length == cut.extent; });
}

// An axis serves only if it runs through every output, and all its dimensions are equally long.
void Tiling::add_cut(const Axis& axis) {
  if (axis.results.empty() || axis.least > 1 || !axis.indexed_by.empty()) return;
  Cut cut;
  const auto fits = [&](const Tensor& tensor, std::size_t dim) {
    if (dim >= tensor.rank()) return false;
    if (cut.extent == 0) cut.extent = cut.length = tensor.extent(dim);
    return tensor.extent(dim) == cut.extent;
  };
  for (const auto& [name, dim] : axis.dims) {
    if (!whole_.call.has_input(name)) continue;
    const Tensor& input = whole_.call.input(name);
    if (!fits(input, dim)) return;
    if (cut.stride == 0) cut.stride = input.strides()[dim];
    cut.inputs.emplace_back(name, dim);
  }
  for (const auto& [name, given] : axis.results) {
    const auto output = whole_.outputs.find(name);
    if (output == whole_.outputs.end()) continue;
    const auto rank = static_cast<std::int64_t>(output->second.rank());
    const auto dim = static_cast<std::size_t>(given < 0 ? given + rank : given);
    if (!fits(output->second, dim)) return;
    cut.outputs.emplace(name, dim);
  }
  if (cut.outputs.size() == whole_.outputs.size() && cut.extent > 1)
    cuts_.push_back(std::move(cut));
}

Tiling::Sizes Tiling::sizes() const {
  Sizes sizes;
  double kept = 1;
  const auto share = [](const Cut& cut) {
    return static_cast<double>(cut.length) / static_cast<double>(cut.extent);
  };
  for (const Cut& cut : cuts_) kept *= share(cut);
  sizes.all = sizes.outputs = kept * static_cast<double>(whole_.output_size());
  for (const auto& input : whole_.call.inputs) {
    auto size = static_cast<double>(input.second.size());
    for (const Cut& cut : cuts_) {
      for (const auto& [name, dim] : cut.inputs) size *= name == input.first ? share(cut) : 1;
    }
    sizes.all += size;
  }
  return sizes;
}

// Takes the cut after which the least is read in all, if the pieces are still too large.
bool Tiling::halve(Grain grain) {
  const Sizes before = sizes();
  Cut* best = nullptr;
  double least_read = 0;
  for (Cut& cut : cuts_) {
    const std::size_t length = cut.length;
    const bool splits_lines = cut.stride == 1 && length < 2 * kLineElements;
    if (length == 1 || (grain == Grain::cache && splits_lines && before.all < kLargePiece))
      continue;
    cut.length = (length + 1) / 2;
    const Sizes after = sizes();
    const double read = after.all * static_cast<double>(whole_.output_size()) / after.outputs;
    cut.length = length;
    // Between near equals the wider stride wins, which keeps a piece together in memory.
    if (best != nullptr && read > 0.98 * least_read) continue;
    best = &cut;
    least_read = read;
  }
  const double repeats = least_read / static_cast<double>(whole_.size());
  const bool too_large =
      grain == Grain::cache
          ? before.all > kCachedElements * repeats * repeats * std::min(repeats * repeats, 4.0)
          : before.outputs > (before.all > kExactElements ? kFewestExactOutputs : kExactOutputs) ||
                before.all > kLargePiece;
  if (best == nullptr || !too_large) return false;
  best->length = (best->length + 1) / 2;
  return true;
}

std::size_t Tiling::count() const {
  std::size_t count = 1;
  for (const Cut& cut : cuts_) count *= cut.parts();
  return count;
}

Piece Tiling::operator[](std::size_t number) const {
  Piece piece = whole_;
  for (std::size_t i = cuts_.size(); i-- > 0; number /= cuts_[i].parts()) {
    const Cut& cut = cuts_[i];
    const std::size_t first = number % cut.parts() * cut.length;
    const std::size_t length = std::min(cut.length, cut.extent - first);
    for (const auto& [name, dim] : cut.inputs) {
      Tensor& input = piece.call.inputs.at(name);
      input = narrowed(input, dim, first, length);
    }
    for (const auto& [name, dim] : cut.outputs) {
      Tensor& output = piece.outputs.at(name);
      output = narrowed(output, dim, first, length);
      Shape& corner = piece.corners.try_emplace(name, output.rank()).first->second;
      corner[dim] += static_cast<std::int64_t>(first);
    }
  }
  return piece;
}

std::size_t Tiling::holding(std::string_view output, std::size_t index) const {
  const Shape at = coordinates_of(index, tensor_named(whole_.outputs, output).shape());
  std::size_t number = 0;
  for (const Cut& cut : cuts_) {
    const auto position = static_cast<std::size_t>(at[cut.outputs.find(output)->second]);
    number = (number * cut.parts()) + (position / cut.length);
  }
  return number;
}

std::vector<std::size_t> Tiling::corners() const {
  std::vector<std::size_t> corners{0};
  for (const Cut& cut : cuts_) {
    std::vector<std::size_t> more;
    for (const std::size_t corner : corners) {
      more.insert(more.end(), {corner * cut.parts(), ((corner + 1) * cut.parts()) - 1});
    }
    corners = std::move(more);
  }
  return corners;
}

}  // namespace samebits
