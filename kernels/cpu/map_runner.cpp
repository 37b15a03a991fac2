#include "kernels/cpu/runners.h"
#include "kernels/cpu/staging.h"

namespace samebits::cpu {
namespace {

using portable::Map;
using portable::View;

// Shorter rows are gathered into longer ones.
constexpr Index kShortestRow = 8;

template <class T>
bool is_plain(const View& view) {
  return view.storage == portable::kStorageOf<T> && (view.strides[0] == 0 || view.strides[0] == 1);
}

template <class T>
bool runs_in_place(const Map& task) {
  const View& out = task.out;
  return is_plain<T>(out) && out.strides[0] == 1 &&
         (out.rank == 1 || out.extents[0] >= kShortestRow) &&
         std::ranges::all_of(task.inputs,
                             [](const View& in) { return !in.present() || is_plain<T>(in); });
}

// Takes as many whole rows at once as have one step between them.
template <class T>
void run_in_place(const Map& task, MapLoop loop, Index begin, Index end) {
  const View& out = task.out;
  const Index width = out.extents[0];
  for (Index at = begin; at < end;) {
    MapRows rows{.out = out.as<T>() + out.offset_of(at),
                 .columns = std::min(end - at, width - (at % width))};
    if (out.rank > 1 && rows.columns == width) {
      rows.rows = std::min((end - at) / width, out.extents[1] - (at / width % out.extents[1]));
      rows.row_step = out.strides[1];
    }
    for (int i = 0; i < Map::kMostInputs; ++i) {
      const View& in = task.inputs[i];
      rows.inputs[i].constant = task.constants[i];
      if (in.present())
        rows.inputs[i] = {in.as<T>() + in.offset_of(at), in.strides[1], in.strides[0] == 0};
    }
    loop(rows);
    at += rows.rows * rows.columns;
  }
}

// The same elements, in as few dimensions as the view's own strides allow.
View merged(const View& view) {
  View result{view, {}};
  for (int dim = 0; dim < view.rank; ++dim) result.extend(view.extents[dim], view.strides[dim]);
  return result;
}

template <class T>
void run_staged(const Map& task, MapLoop loop, Index begin, Index end) {
  std::array<View, Map::kMostInputs> inputs;
  std::ranges::transform(task.inputs, inputs.begin(), merged);
  const View out = merged(task.out);
  std::array<Piece<T>, Map::kMostInputs + 1> spare;
  for (Index at = begin; at < end; at += kPiece) {
    const Index count = std::min(kPiece, end - at);
    T* const direct = in_place<T>(out, at, count);
    MapRows rows{.out = direct == nullptr ? spare.back().data() : direct, .columns = count};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      rows.inputs[i] = {.data = staged(inputs[i], at, count, spare[i]),
                        .constant = task.constants[i]};
    }
    loop(rows);
    if (direct == nullptr) scatter(spare.back().data(), out, at, count);
  }
}

template <class T>
void run_as(const Map& task, const Loops& loops, const Team& team) {
  const MapLoop loop = loops.map(task.formula, std::is_same_v<T, double>);
  const auto part = runs_in_place<T>(task) ? run_in_place<T> : run_staged<T>;
  const Index size = task.out.size;
  const Index cost = evaluation_of(task.formula) == portable::Evaluation::approximate ? 8 : 1;
  constexpr Index kUnit = 16;  // keeps threads out of each other's cache lines
  team.share(portable::pieces(size, kUnit), size * cost, [&](Index begin, Index end) {
    part(task, loop, begin * kUnit, std::min(size, end * kUnit));
  });
}

bool fits_float(const View& view) {
  return view.storage == portable::Storage::float32 || width_of(view.storage) <= 2;
}

}  // namespace

void run_map(const Map& task, const Loops& loops, const Team& team) {
  const bool wide =
      task.in_double() && !(fits_float(task.out) && std::ranges::all_of(task.inputs, fits_float));
  (wide ? run_as<double> : run_as<float>)(task, loops, team);
}

}  // namespace samebits::cpu
