#include "record/roles.h"

#include <algorithm>
#include <cctype>

namespace samebits::record {
namespace {

struct Vocabulary {
  Role role;
  std::string_view phrases;  // each between bars
};

// The first that has one of a name's words decides, so `w_grad` is a gradient.
constexpr std::array<Vocabulary, 13> kVocabularies{{
    {Role::loss_scale, "|loss scale|scaler|"},
    {Role::option, "|weight decay|eps|epsilon|betas|dropout rate|"},
    {Role::rate, "|lr|lrs|learning rate|rate|step size|"},
    {Role::generator, "|rng|rngs|seed|seeds|generator|random|prng|"},
    {Role::gradient, "|grad|grads|gradient|gradients|dw|db|"},
    {Role::buffer, "|running|moving|buffer|buffers|batch norm|batch stats|bn|ema|"},
    {Role::count,
     "|step|steps|iteration|iterations|iter|epoch|t|count|counter|scheduler|schedule|"},
    {Role::optimizer_state,
     "|m|v|ms|vs|mu|nu|mw|vw|mb|vb|momentum|momenta|moment|moments|velocity|velocities|slot|slots|"
     "exp avg|accumulator|"},
    {Role::loss, "|loss|losses|cost|"},
    {Role::batch,
     "|batch|x|y|xs|ys|xb|yb|input|inputs|label|labels|target|targets|data|images|features|tokens|"
     "indices|idx|"},
    {Role::optimizer_state, "|optimizer|optim|opt|adam|"},
    {Role::parameter, "|w|b|weight|weights|bias|biases|kernel|param|params|parameter|parameters|"},
    {Role::parameter, "|theta|coef|embedding|embeddings|model|net|variables|"},
}};

// "learningRate_2" gives " learning rate ".
std::string spaced_words(std::string_view name) {
  std::string words = " ";
  bool follows_lower = false;
  for (const char character : name) {
    const auto letter = static_cast<unsigned char>(character);
    const bool is_letter = std::isalpha(letter) != 0;
    if ((!is_letter || (follows_lower && std::isupper(letter) != 0)) && words.back() != ' ') {
      words += ' ';
    }
    if (is_letter) words += static_cast<char>(std::tolower(letter));
    follows_lower = std::islower(letter) != 0;
  }
  return words + ' ';
}

bool has_phrase(const std::string& words, std::string_view phrases) {
  for (std::size_t start = 1; start < phrases.size();) {
    const std::size_t end = phrases.find('|', start);
    const std::string phrase = " " + std::string(phrases.substr(start, end - start)) + " ";
    if (words.find(phrase) != std::string::npos) return true;
    start = end + 1;
  }
  return false;
}

std::optional<Role> role_of_part(std::string_view name) {
  const std::string words = spaced_words(name);
  const auto found = std::ranges::find_if(
      kVocabularies, [&](const Vocabulary& one) { return has_phrase(words, one.phrases); });
  return found == kVocabularies.end() ? std::nullopt : std::optional(found->role);
}

// Whether something within `outer` can be `inner`, as an optimizer holds its rate.
bool may_hold(Role outer, Role inner) {
  const bool is_setting = inner == Role::rate || inner == Role::count || inner == Role::option;
  if (outer == Role::optimizer_state || outer == Role::count) return is_setting;
  return outer == Role::parameter && (inner == Role::buffer || inner == Role::generator);
}

}  // namespace

std::optional<Role> role_named(std::string_view path) {
  std::optional<Role> role;
  while (!path.empty()) {
    const std::size_t end = std::min(path.find('/'), path.size());
    const std::optional<Role> inner = role_of_part(path.substr(0, end));
    if (inner && (!role || may_hold(*role, *inner))) role = inner;
    path.remove_prefix(std::min(end + 1, path.size()));
  }
  return role;
}

}  // namespace samebits::record
