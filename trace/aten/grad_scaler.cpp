// GradScaler's two operators.
#include <cmath>

#include "trace/aten/bindings.h"
#include "trace/aten/expect.h"
#include "trace/aten/stretch.h"

namespace samebits::aten {
namespace {

void check_and_unscale(Binder& binder) {
  bool found = false;
  for (std::size_t i = 0; i < binder.length("self"); ++i) {
    const Ref grad("self", i);
    binder.check("mul")
        .input("x", {grad})
        .attribute("y", binder.number("inv_scale"))
        .output("out", {grad});
    found = found || find_element(binder.tensor(grad),
                                  [](std::size_t, double value) { return !std::isfinite(value); });
  }
  expect_number(binder, "found_inf", found ? 1 : binder.number("found_inf"),
                found ? "an infinity or NaN among the gradients went unreported"
                      : "the flag changed although every gradient is finite");
}

// The scale shrinks after an overflow, and grows after `growth_interval` steps without one, as
// long as it stays finite.
void update_scale(Binder& binder) {
  const bool overflowed = binder.flag("found_inf");
  const double good_steps = overflowed ? 0 : binder.number("growth_tracker") + 1;
  const bool due = !overflowed && good_steps == binder.number("growth_interval");
  const double growth = binder.number("scale_growth_factor");
  const bool grows = due && std::isfinite(kFloat32.round(binder.number("self") * growth));
  const double otherwise = overflowed ? binder.number("scale_backoff_factor") : 1;
  Check& check = binder.check("mul").output("out", {"self"});
  // Without a route, so that no probe changes the scale on which the factor was chosen.
  check.attribute("y", grows ? growth : otherwise).call.inputs["x"] = binder.tensor("self");
  expect_number(binder, "growth_tracker", due ? 0 : good_steps,
                "the steps since the scale last changed are miscounted");
}

}  // namespace

void add_grad_scaler_bindings(Bindings& bindings) {
  bindings["aten::_amp_foreach_non_finite_check_and_unscale_"] = check_and_unscale;
  bindings["aten::_amp_update_scale_"] = update_scale;
}

}  // namespace samebits::aten
