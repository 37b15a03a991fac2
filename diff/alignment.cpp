#include "diff/alignment.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <unordered_set>

namespace samebits::diff {
namespace {

constexpr std::size_t kMostCells = std::size_t{1} << 24;

// Each level matches within what the stricter one has left.
enum class Likeness : std::uint8_t { values, forms, operation };

struct Keyed {
  std::uint64_t key;
  std::size_t index;
};
using Sequence = std::span<const Keyed>;
using Match = Both<std::size_t>;

// The unfused paths of an optimizer are one operation.
std::string_view job_of(const CallPrint& call) {
  const bool is_step = call.operation.starts_with("torch.optim.");
  return is_step ? call.operation.substr(0, call.operation.rfind('.')) : call.operation;
}

std::uint64_t key_of(const Step& step, const CallPrint& call, Likeness likeness) {
  auto key = static_cast<std::uint64_t>(call.phase);
  const auto mix = [&](std::uint64_t more) {
    key = (std::rotl(key, 23) ^ more) * 0x9e3779b97f4a7c15;
  };
  const std::hash<std::string_view> hash;
  mix(hash(job_of(call)));
  mix(hash(call.backward));
  if (likeness == Likeness::operation) return key;
  for (const TensorPrint& output : step.outputs(call)) mix(hash(output.form));
  for (const TensorPrint& input : step.inputs(call)) mix(hash(input.form));
  if (likeness == Likeness::forms) return key;
  mix(hash(call.module));
  mix(hash(call.within));
  if (call.draw) mix(call.draw->before);
  for (const TensorPrint& input : step.inputs(call)) {
    if (!input.descent.learned && input.name.empty()) mix(input.recipe);
  }
  return key;
}

// A longest common subsequence.
void match_exactly(Sequence a, Sequence b, std::vector<Match>& matches) {
  const std::size_t width = b.size() + 1;
  std::vector<std::uint16_t> lengths((a.size() + 1) * width);  // the shorter has at most 2^12
  const auto length = [&](std::size_t i, std::size_t j) -> auto& {
    return lengths[(i * width) + j];
  };
  for (std::size_t i = 1; i <= a.size(); ++i) {
    for (std::size_t j = 1; j <= b.size(); ++j) {
      length(i, j) = a[i - 1].key == b[j - 1].key ? length(i - 1, j - 1) + 1
                                                  : std::max(length(i - 1, j), length(i, j - 1));
    }
  }
  for (std::size_t i = a.size(), j = b.size(); i > 0 && j > 0;) {
    if (a[i - 1].key == b[j - 1].key) {
      matches.push_back({a[--i].index, b[--j].index});
    } else {
      --(length(i - 1, j) >= length(i, j - 1) ? i : j);
    }
  }
}

// From the end, skipping on whichever side reaches a match sooner.
void match_greedily(const Both<Sequence>& sides, std::vector<Match>& matches) {
  Both<std::unordered_map<std::uint64_t, std::vector<std::size_t>>> places;
  for (const std::size_t side : {0, 1}) {
    for (std::size_t i = 0; i < sides[side].size(); ++i) {
      places[side][sides[side][i].key].push_back(i);
    }
  }
  Both<std::size_t> left{sides[0].size(), sides[1].size()};
  const auto skips_on = [&](std::size_t side) {
    std::vector<std::size_t>& own = places[side][sides[1 - side][left[1 - side] - 1].key];
    while (!own.empty() && own.back() >= left[side]) own.pop_back();
    return own.empty() ? SIZE_MAX : left[side] - 1 - own.back();
  };
  while (left[0] > 0 && left[1] > 0) {
    const Both<std::size_t> skips{skips_on(0), skips_on(1)};
    const std::size_t side = skips[0] <= skips[1] ? 0 : 1;
    if (skips[side] != SIZE_MAX) {
      left[side] -= skips[side];
      matches.push_back({sides[0][left[0] - 1].index, sides[1][left[1] - 1].index});
    }
    --left[0];
    --left[1];
  }
}

void match_sequences(Sequence a, Sequence b, std::vector<Match>& matches) {
  while (!a.empty() && !b.empty() && a.back().key == b.back().key) {
    matches.push_back({a.back().index, b.back().index});
    a = a.first(a.size() - 1);
    b = b.first(b.size() - 1);
  }
  if (a.empty() || b.empty()) return;
  if (a.size() * b.size() <= kMostCells) return match_exactly(a, b, matches);
  match_greedily({a, b}, matches);
}

// Among the calls from `begin` to before `end`. It appends them in order.
void match_within(const Steps& steps, Match begin, const Match& end, Likeness likeness,
                  std::vector<Match>& matches) {
  if (begin[0] == end[0] || begin[1] == end[1]) return;
  Both<std::vector<Keyed>> keyed;
  Both<std::unordered_set<std::uint64_t>> keys;
  for (const std::size_t side : {0, 1}) {
    for (std::size_t i = begin[side]; i < end[side]; ++i) {
      keyed[side].push_back({key_of(*steps[side], steps[side]->calls[i], likeness), i});
      keys[side].insert(keyed[side].back().key);
    }
  }
  for (const std::size_t side : {0, 1}) {
    std::erase_if(keyed[side], [&](const Keyed& one) { return !keys[1 - side].contains(one.key); });
  }
  std::vector<Match> found{end};
  match_sequences(keyed[0], keyed[1], found);
  const auto looser = static_cast<Likeness>(static_cast<int>(likeness) + 1);
  for (std::size_t k = found.size(); k-- > 0;) {
    if (likeness != Likeness::operation) match_within(steps, begin, found[k], looser, matches);
    if (k > 0) matches.push_back(found[k]);
    begin = {found[k][0] + 1, found[k][1] + 1};
  }
}

}  // namespace

std::vector<Stretch> align(const Steps& steps) {
  const Match end{steps[0]->calls.size(), steps[1]->calls.size()};
  std::vector<Match> matches;
  if (std::ranges::equal(steps[0]->calls, steps[1]->calls, {}, job_of, job_of)) {
    for (std::size_t i = 0; i < end[0]; ++i) matches.push_back({i, i});
  } else {
    match_within(steps, {}, end, Likeness::values, matches);
  }
  matches.push_back(end);
  std::vector<Stretch> stretches(matches.size());
  Match next{};
  for (std::size_t k = 0; k < matches.size(); ++k) {
    for (const std::size_t side : {0, 1}) {
      const std::span<const CallPrint> calls = steps[side]->calls;
      const std::size_t at = matches[k][side];
      stretches[k].unmatched[side] = calls.subspan(next[side], at - next[side]);
      if (at < calls.size()) stretches[k].matched[side] = &calls[at];
      next[side] = at + 1;
    }
  }
  return stretches;
}

}  // namespace samebits::diff
