// Fits a line by gradient descent, and audits every operation on the way.
#include <samebits/audit.h>
#include <torch/types.h>

int main() {
  const torch::Tensor x = torch::randn({64, 8});
  const torch::Tensor y = x.mm(torch::randn({8, 1}));
  const torch::Tensor weights = torch::zeros({8, 1}, torch::requires_grad());

  samebits::AuditSettings settings;
  settings.output = "audit.json";
  samebits::AuditGuard audit(settings);
  for (int step = 0; step < 20; ++step) {
    torch::mse_loss(x.mm(weights), y).backward();
    const torch::NoGradGuard no_grad;
    weights.sub_(weights.grad(), 0.1);
    weights.mutable_grad().reset();
  }
  return audit.finish().status;
}
