// Trains a small model with the same bits on every machine, and prints a hash of its weights.
#include <samebits/portable.h>
#include <torch/nn/functional/loss.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/sgd.h>
#include <torch/utils.h>

#include <cstdio>

int main(int count, char** words) {
  const samebits::PortableGuard portable({false, count > 1 ? words[1] : ""});

  torch::manual_seed(0);
  torch::nn::Linear first(300, 64);
  torch::nn::Linear second(64, 4);
  std::vector<torch::Tensor> weights = first->parameters();
  for (const torch::Tensor& weight : second->parameters()) weights.push_back(weight);
  torch::optim::SGD optimizer(weights, torch::optim::SGDOptions(0.1).momentum(0.9));
  for (int step = 0; step < 10; ++step) {
    const torch::Tensor hidden =
        torch::dropout(torch::gelu(first(torch::randn({32, 300}))), 0.1, true);
    optimizer.zero_grad();
    torch::nn::functional::cross_entropy(second(hidden), torch::randint(4, {32}, torch::kLong))
        .backward();
    optimizer.step();
  }

  std::uint64_t hash = 0;
  for (const torch::Tensor& weight : weights) {
    const torch::Tensor bits = weight.detach().view(torch::kInt);
    for (std::int64_t i = 0; i < bits.numel(); ++i)
      hash = (hash * 1000003) + bits.const_data_ptr<int>()[i];
  }
  std::printf("%s %016llx\n", portable.promise(), static_cast<unsigned long long>(hash));
}
