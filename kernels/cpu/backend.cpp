#include "kernels/cpu/backend.h"

#include "core/serve.h"
#include "kernels/operators/hosted.h"
#include "kernels/portable/promise.h"
#include "kernels/portable/settings.h"

namespace samebits::cpu {

Executor Kernels::executor_for(const Facts& settings) {
  return {portable::text_setting(settings, "isa"),
          portable::integer_setting(settings, "threads", 1, 1024)};
}

Description Kernels::describe(const Facts& settings) {
  executor_for(settings);  // throws unless that instruction set is the one that runs
  Description description{
      .hardware = {{"device", "cpu"}},
      .libraries = {{"highway", highway_version()}, {"kernels", portable::kPromise}},
      .switches = floating_point_switches()};
  for (const char* name : {"isa", "threads"}) description.switches[name] = settings.at(name);
  return description;
}

Tensors Kernels::run(const Call& call, const Facts& settings) {
  Executor executor = executor_for(settings);
  return operators::run_call(call, executor, generator_for(settings));
}

}  // namespace samebits::cpu
