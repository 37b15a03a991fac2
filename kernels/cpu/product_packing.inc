// Copies blocks of a product's operands into the order that its tiles read. Part of
// product_loops.cpp.

// NOLINTBEGIN(*-avoid-c-arrays): std::array would drop a vector type's attributes

// Up to a chain's length of consecutive indices of a walk.
struct Stretch {
  static constexpr Index kMost = std::max(kChainTerms, ProductBlock::kMostColumns);

  const portable::Walk& walk;
  Index first;
  Index count;

  [[nodiscard]] bool is_regular() const { return is_one_run(walk, first, count); }
  [[nodiscard]] Index start() const { return walk.offset_of(first); }
  [[nodiscard]] Index stride() const { return walk.strides[0]; }
  // How many elements lie side by side in memory.
  [[nodiscard]] Index adjacent() const {
    return stride() == 1 ? std::min(count, walk.extents[0]) : 1;
  }
};

// Element k of line j goes to to[j / kWidth * kPanel + k * kWidth + j % kWidth]. Whole vectors are
// stored, in an order in which what spills over is overwritten later or falls into spare rows.
template <class Real, Index kWidth>
class Packer {
  using V = Pack<Real>;
  static constexpr Index kCount = kLanes<Real>;

 public:
  static constexpr Index kPanel = (kChainTerms + kCount + 1) * kWidth;

  static void pack(const portable::Memory& memory, Index base, const Stretch& lines,
                   const Stretch& depth, Real* to) {
    const bool plain = memory.storage == portable::kStorageOf<Real>;
    const Index along = std::min(lines.adjacent(), kCount);
    const Index across = std::min(depth.adjacent(), kCount);
    if (!plain || std::max(along, across) < 3) return one_by_one(memory, base, lines, depth, to);
    (along >= across ? by_lines : by_depth)(memory.as<Real>() + base, lines, depth, to);
  }

 private:
  static Index place_of(Index line) { return (line / kWidth * kPanel) + (line % kWidth); }

  static void one_by_one(const portable::Memory& memory, Index base, const Stretch& lines,
                         const Stretch& depth, Real* to) {
    Index line_offsets[Stretch::kMost];
    Index offsets[Stretch::kMost];
    list_offsets(lines.walk, lines.first, lines.count, line_offsets);
    list_offsets(depth.walk, depth.first, depth.count, offsets);
    for (Index left = 0; left < lines.count; left += kWidth) {
      const Index count = std::min(kWidth, lines.count - left);
      const Index* const own = line_offsets + left;
      Real* row = to + place_of(left);
      for (Index k = 0; k < depth.count; ++k, row += kWidth) {
        if (memory.storage == portable::kStorageOf<Real>) {
          const Real* const from = memory.as<Real>() + base + offsets[k];
          for (Index j = 0; j < count; ++j) row[j] = from[own[j]];
        } else {
          for (Index j = 0; j < count; ++j) row[j] = memory.load<Real>(base + offsets[k] + own[j]);
        }
        std::fill(row + count, row + portable::pieces(count, kCount) * kCount, Real{0});
      }
    }
  }

  static void by_lines(const Real* from, const Stretch& lines, const Stretch& depth, Real* to) {
    struct Move {
      Index from;
      Index to;
      Index count;
    };
    Move moves[Stretch::kMost];
    Move* end = moves;
    for_each_run(lines.walk, lines.first, lines.count, [&](Index i, Index offset, Index length) {
      for (Index j = 0; j < length; j += end++->count) {
        *end = {offset + j, place_of(i + j),
                std::min({length - j, kCount, kWidth - ((i + j) % kWidth)})};
      }
    });
    Index offsets[Stretch::kMost];
    list_offsets(depth.walk, depth.first, depth.count, offsets);
    for (Index k = 0; k < depth.count; ++k, to += kWidth) {
      const Real* const row = from + offsets[k];
      for (const Move* move = moves; move != end; ++move) {
        store(load_up_to<V>(row + move->from, move->count), to + move->to);
      }
    }
  }

  static void by_depth(const Real* from, const Stretch& lines, const Stretch& depth, Real* to) {
    struct Move {
      Index from;
      Index k;
      Index count;
    };
    Move moves[Stretch::kMost];
    Move* end = moves;
    for_each_run(depth.walk, depth.first, depth.count, [&](Index k, Index offset, Index length) {
      for (Index j = 0; j < length; j += kCount) *end++ = {offset + j, k + j, length - j};
    });
    Index offsets[Stretch::kMost + kCount];
    list_offsets(lines.walk, lines.first, lines.count, offsets);
    std::fill_n(offsets + lines.count, kCount, offsets[0]);
    for (Index line = 0; line < lines.count; line += kCount) {
      for (const Move* move = moves; move != end; ++move) {
        V square[kCount];
#pragma GCC unroll 16
        for (int i = 0; i < kCount; ++i)
          square[i] = load_up_to<V>(from + move->from + offsets[line + i], move->count);
        transpose(square);
        Real* const corner = to + place_of(line) + (move->k * kWidth);
#pragma GCC unroll 16
        for (int i = 0; i < kCount; ++i) store(square[i], corner + (i * kWidth));
      }
    }
  }
};

// NOLINTEND(*-avoid-c-arrays)
