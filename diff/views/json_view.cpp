#include <nlohmann/json.hpp>

#include "diff/views/words.h"

namespace samebits::diff {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json or_null(std::int64_t number) { return number == 0 ? Json() : Json(number); }

Json json_of(const Spot& spot) {
  return {{"step", or_null(spot.step)},
          {"file", or_null(spot.file)},
          {"line", or_null(spot.line)},
          {"module", or_null(spot.module)},
          {"backward", or_null(spot.backward)}};
}

Json json_of(const Difference& difference, const ViewOptions& options) {
  const Spot& spot = difference.spots[difference.blamed];
  Json commands = Json::array();
  for (const std::string& command : difference.commands) {
    commands.push_back(command_text(command, options));
  }
  return {{"verdict", name_of(difference.verdict)},
          {"cause", or_null(difference.cause)},
          {"requested_by", or_null(difference.requested_by)},
          {"process", or_null(difference.process)},
          {"side", kSideNames[difference.blamed]},
          {"step", or_null(spot.step)},
          {"file", or_null(spot.file)},
          {"line", or_null(spot.line)},
          {"operation", or_null(difference.operation)},
          {"tensor", or_null(difference.tensor)},
          {"more_tensors", difference.more_tensors},
          {"detail", difference.detail},
          {"remedy", difference.remedy},
          {"commands", commands},
          {"figures", difference.figures},
          {"a", json_of(difference.spots[0])},
          {"b", json_of(difference.spots[1])}};
}

Json json_of(const Compared& compared) {
  return {{"process", or_null(compared.process)},
          {"lining", or_null(compared.lining)},
          {"first_steps", compared.first_steps},
          {"steps", compared.steps},
          {"calls", compared.calls},
          {"judged_calls", compared.judged_calls},
          {"items", compared.items},
          {"parting_step", or_null(compared.parting.value_or(0))},
          {"distance", compared.drift.empty() ? Json() : Json(compared.drift.back().distance)}};
}

Json json_of(const record::Trace& trace) {
  return {{"file", trace.file.string()},
          {"name", trace.heading.name},
          {"command", trace.heading.command},
          {"simulated_gpu", or_null(trace.heading.simulated_gpu)},
          {"cut_short", !trace.ending},
          {"failure", trace.ending ? or_null(trace.ending->failure) : Json()}};
}

}  // namespace

std::string diff_json(const Outcome& outcome, const Traces& traces, const ViewOptions& options) {
  const Difference* gravest = outcome.gravest();
  Json json{{"verdict", name_of(outcome.verdict())},
            {"cause", gravest == nullptr ? Json() : or_null(gravest->cause)},
            {"passed", !outcome.fails()},
            {"a", json_of(*traces[0])},
            {"b", json_of(*traces[1])},
            {"differences", Json::array()},
            {"apart", Json::array()},
            {"compared", Json::array()},
            {"unread", outcome.unread},
            {"portable", portable_commands(outcome, traces, options)}};
  for (const Difference& one : outcome.differences)
    json["differences"].push_back(json_of(one, options));
  for (const Aside& aside : outcome.asides) {
    json["apart"].push_back(
        {{"kind", aside.kind}, {"process", or_null(aside.process)}, {"text", aside.text}});
  }
  for (const Compared& compared : outcome.compared) json["compared"].push_back(json_of(compared));
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace samebits::diff
