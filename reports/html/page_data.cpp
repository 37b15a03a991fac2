#include "reports/html/page_data.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>

#include "reports/html/allowance.h"
#include "reports/html/data_strings.h"
#include "reports/html/markup.h"
#include "reports/html/matrix_words.h"
#include "reports/html/split_notes.h"
#include "reports/machines.h"
#include "reports/names.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

using Json = nlohmann::json;

Json growth_json(const std::vector<GrowthPoint>& growth) {
  const auto number = [](double value) {
    return std::isfinite(value) ? Json(value) : Json(non_finite_name(value));
  };
  Json points = Json::array();
  for (const GrowthPoint& point : growth) {
    Json& own = points.emplace_back();
    own["step"] = point.step;
    own["loss"] = number(point.loss);
    own["float64"] = number(point.from_float64);
    if (point.from_mpfr) own["mpfr"] = number(*point.from_mpfr);
  }
  return points;
}

Json shares_json() {
  Json bins = Json::array();
  for (const ShareBin& bin : share_bins()) {
    Json& own = bins.emplace_back();
    own["label"] = bin.label;
    if (bin.exponent) own["exponent"] = *bin.exponent;
  }
  return bins;
}

// The longest float32 run first, as most people train in that.
std::vector<std::size_t> training_rows(const Matrix& matrix) {
  std::vector<std::tuple<bool, std::ptrdiff_t, std::size_t>> ranked;
  for (std::size_t row = 0; row < matrix.rows().size(); ++row) {
    const auto& [record, results] = matrix.rows()[row];
    std::ptrdiff_t steps = 0;
    for (const auto& result : results) steps = std::max(steps, std::ssize(result.outcome->growth));
    if (steps > 0) ranked.emplace_back(format_in(record->id) != "float32", -steps, row);
  }
  std::ranges::sort(ranked);
  std::vector<std::size_t> rows;
  rows.reserve(ranked.size());
  for (const auto& entry : ranked) rows.push_back(std::get<2>(entry));
  return rows;
}

// An empty library stands for all.
bool is_in(const MatrixResult& result, const std::string& library) {
  return library.empty() || library_of(*result.backend) == library;
}

// Faults, then splits, then findings that fail nothing; the rest keep the order of the suites.
auto urgency_of(const Standing& standing, bool split) {
  const Tone tone = standing.tone();
  return std::tuple(tone == Tone::bad ? standing.without_known.gravity() : -1,
                    split && standing.heading() != "known", tone == Tone::warning);
}

class DataWriter {
 public:
  DataWriter(const Report& report, const KnownFindings& known, const ViewOptions& options)
      : report_(&report),
        known_(&known),
        options_(&options),
        names_(shown_names_of(report)),
        matrix_(report, known),
        finder_(report) {}

  PageData write() {
    Json data;
    data["cases"] = cases_json();
    data["groups"] = groups_json();
    data["columns"] = columns_json();
    // All libraries together come first.
    Json& scopes = data["scopes"] = Json::array({nullptr});
    const std::vector<std::string> libraries = libraries_in(*report_);
    Merged merged =
        merged_of(*report_, *known_, {}, [&](const std::string& library, const Comparison& own) {
          if (libraries.size() > 1) scopes.push_back(scope_json(own, library));
        });
    scopes[0] = scope_json(merged.all, "");
    // The library of which the answer speaks, unless that would hide a fault.
    const std::string& leading = merged.libraries.front().library;
    const auto first = std::ranges::find(libraries, leading);
    const bool all =
        libraries.size() == 1 || first == libraries.end() || has_fault_outside(leading, merged.all);
    data["firstScope"] = all ? 0 : first - libraries.begin() + 1;
    data["pairs"] = std::move(pairs_);
    data["shares"] = shares_json();
    data["training"] = training_rows(matrix_);
    for (const auto& [mark, style, meaning] : kMatrixLegend) {
      data["legend"].push_back(std::array{mark, style, meaning});
    }
    data["strings"] = strings_.all();
    return {data.dump(), std::move(merged)};
  }

 private:
  [[nodiscard]] bool has_fault_outside(const std::string& library, const Comparison& all) const {
    const auto faulty = [&](const MatrixResult& result) {
      return result.standing.tone() == Tone::bad && !is_in(result, library);
    };
    const auto has_fault = [&](const auto& row) {
      return std::ranges::any_of(row.results, faulty);
    };
    return std::ranges::any_of(matrix_.rows(), has_fault) ||
           std::ranges::any_of(all.cases, [](const Split& split) {
             return split.without_known.cause == name_of(FindingKind::broken_promise);
           });
  }

  void put(Json& object, const char* field, std::string_view text) {
    if (!text.empty()) object[field] = strings_(text);
  }

  Json result_json(const MatrixResult& result) {
    const Outcome& outcome = *result.outcome;
    Json own;
    if (has_steady_bits(result)) own["hash"] = strings_(outcome.output_hash);
    put(own, "mark", mark_of(result));
    put(own, "tone", class_of(result.standing.tone()));
    put(own, "title", result.standing.title());
    own["notes"] = strings_.each(notes_on(result));
    if (result.surplus) return own;
    if (outcome.status == Status::judged) own["share"] = share_bin_of(outcome.judgement.worst);
    if (!outcome.growth.empty()) own["growth"] = growth_json(outcome.growth);
    if (!is_sound(outcome)) {
      put(own, "rerun",
          command_line(options_->program, rerun_arguments(result.record->id, *result.backend)));
    }
    return own;
  }

  Json cases_json() {
    Json cases = Json::array();
    for (const auto& [record, results] : matrix_.rows()) {
      Json& own = cases.emplace_back();
      own["id"] = strings_(record->id);
      own["suite"] = strings_(record->suite);
      own["operation"] = strings_(record->operation);
      own["format"] = strings_(format_in(record->id));
      own["results"] = Json::array();
      for (const MatrixResult& result : results) own["results"].push_back(result_json(result));
    }
    return cases;
  }

  Json groups_json() {
    Json groups = Json::array();
    for (const MachineGroup& group : matrix_.groups()) {
      const GroupWords words = words_for(group, *report_, names_);
      Json& own = groups.emplace_back();
      own["title"] = strings_(words.title);
      own["subtitle"] = strings_(words.subtitle);
      own["names"] = strings_.each(words.names);
      own["labels"] = strings_.each(words.labels);
      own["descriptions"] = strings_.each(words.descriptions);
      own["skips"] = strings_.each(words.skips);
    }
    return groups;
  }

  Json columns_json() {
    Json columns = Json::array();
    for (std::size_t position = 0; position < matrix_.groups().size(); ++position) {
      const MachineGroup& group = matrix_.groups()[position];
      for (const MatrixColumn& column : group.columns) {
        Json& own = columns.emplace_back();
        own["group"] = position;
        own["library"] = strings_(library_of(*column.backends.front()));
        own["title"] = strings_(short_title_of(column, group));
        own["backends"] = strings_(backends_text(column, group));
        own["cells"] = strings_(column.cells);
      }
    }
    return columns;
  }

  Json contrast_json(const Sides& sides) {
    const auto [pair, is_new] =
        pair_positions_.try_emplace({sides.here.backend, sides.there.backend}, pairs_.size());
    if (is_new) {
      Json& own = pairs_.emplace_back();
      own["sides"] =
          strings_(place_text(sides.here, names_) + " against " + place_text(sides.there, names_));
      own["settings"] = strings_.each(settings_parting(*report_, sides));
    }
    return std::array{strings_(sides.here.outcome->output_hash),
                      strings_(sides.there.outcome->output_hash), pair->second};
  }

  Json split_json(const Split& split) {
    const SplitNotes notes = notes_on(split, names_);
    Json own;
    put(own, "summary", notes.summary);
    put(own, "cause", notes.cause);
    put(own, "evidence", notes.evidence);
    put(own, "remedy", notes.remedy);
    put(own, "goesWith", factors_text(split.goes_with));
    for (const Sides& sides : finder_.sides_of(split)) {
      own["contrasts"].push_back(contrast_json(sides));
    }
    if (!split.same_bits) own["split"] = true;
    return own;
  }

  // Of a case that there was nothing to compare with. Nothing if the library did not run it.
  static std::optional<Standing> lone_standing(const MatrixRow& row, const std::string& library) {
    std::optional<Standing> gravest;
    for (const MatrixResult& result : row.results) {
      if (!is_in(result, library)) continue;
      if (!gravest) gravest.emplace();
      gravest->ruling.raise_to(result.standing.ruling);
      gravest->without_known.raise_to(result.standing.without_known);
    }
    return gravest;
  }

  Json scope_json(const Comparison& comparison, const std::string& library) {
    std::vector<const Split*> splits(matrix_.rows().size());
    for (const Split& split : comparison.cases) splits[matrix_.row_of(*split.record)] = &split;
    std::multimap<decltype(urgency_of({}, false)), Json, std::greater<>> rows;
    for (std::size_t row = 0; row < splits.size(); ++row) {
      const Split* split = splits[row];
      const std::optional<Standing> standing = split != nullptr
                                                   ? Standing{split->ruling, split->without_known}
                                                   : lone_standing(matrix_.rows()[row], library);
      if (!standing) continue;
      Json own = split != nullptr ? split_json(*split) : Json();
      const bool unremarked = split == nullptr && standing->tone() == Tone::plain;
      if (split == nullptr) put(own, "summary", "There was nothing to compare this case with.");
      own["case"] = row;
      put(own, "heading", unremarked ? "not compared" : standing->heading());
      put(own, "title", unremarked ? "not compared" : standing->title());
      put(own, "tone", class_of(standing->tone()));
      rows.emplace(urgency_of(*standing, split != nullptr && !split->same_bits), std::move(own));
    }
    Json scope;
    put(scope, "name", library.empty() ? "All" : library);
    put(scope, "library", library);
    scope["rows"] = Json::array();
    for (auto& [urgency, row] : rows) scope["rows"].push_back(std::move(row));
    return scope;
  }

  const Report* report_;
  const KnownFindings* known_;
  const ViewOptions* options_;
  std::vector<std::string> names_;
  Matrix matrix_;
  SideFinder finder_;
  DataStrings strings_;
  Json pairs_ = Json::array();
  std::map<std::pair<const BackendRecord*, const BackendRecord*>, std::size_t> pair_positions_;
};

}  // namespace

PageData page_data(const Report& report, const KnownFindings& known, const ViewOptions& options) {
  return DataWriter(report, known, options).write();
}

}  // namespace samebits
