// The CUDA worker's host code, on a simulated runtime.
#include <gmock/gmock.h>

#include "kernels/cuda/backend.h"
#include "tests/kernels/native/cuda_families.h"
#include "tests/kernels/native/simulated_runtime.h"

namespace samebits::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::ThrowsMessage;

Facts settings_of(const std::string& family, const char* device) {
  return {{"family", family}, {"device", device}, {"cublas", SIMULATED_CUBLAS}};
}

class CudaHost : public testing::Test {
 protected:
  void SetUp() override { runtime = {}; }

  SimulatedRuntime& runtime = simulated_runtime();
  cuda::Kernels kernels;
};

TEST_F(CudaHost, RunsEveryFamilyAndFreesItsMemory) {
  const Discovery discovery = backends_for(cuda::survey_runtime(), [](std::size_t) {
    return cuda::CublasChoice{.path = SIMULATED_CUBLAS};
  });
  ASSERT_EQ(discovery.backends.size(), 4U);
  for (const BackendSpec& spec : discovery.backends) expect_family_works(kernels, spec);
  EXPECT_EQ(runtime.allocations, 0);
}

TEST_F(CudaHost, DescribesTheDeviceAndCublas) {
  runtime.capabilities = {80, 90};
  const Description description = kernels.describe(settings_of("cublas", "1"));
  EXPECT_EQ(description.hardware, (Facts{{"device", "cuda"},
                                         {"name", "Simulated"},
                                         {"pci", "0000:3c:00.0"},
                                         {"capability", "9.0"},
                                         {"multiprocessors", "132"}}));
  EXPECT_THAT(description.libraries, IsSupersetOf(Facts{{"cuda", "13.0"}, {"cublas", "12.1.2"}}));
  EXPECT_THAT(description.switches,
              IsSupersetOf(Facts{{"matmul_tf32", "off"}, {"reduced_precision_reduction", "off"}}));
}

TEST_F(CudaHost, AFileThatIsNotCublasIsRefusedWithTheCause) {
  EXPECT_THAT([] { cuda::CublasLibrary("/no/libcublas.so.12"); },
              ThrowsMessage<Error>(HasSubstr("/no/libcublas.so.12: cannot open")));
  EXPECT_THAT([] { cuda::CublasLibrary("libm.so.6"); },
              ThrowsMessage<Error>(HasSubstr("no function cublasCreate_v2")));
}

TEST_F(CudaHost, AKernelsFailureIsAnErrorNotAResult) {
  runtime.kernel_status = cudaErrorIllegalAddress;
  const Tensor x = filled(Format::float32, {4}, 1);
  for (const std::string family : {"samebits-cuda", "cub", "cuda-atomic", "cublas"}) {
    const Call call{family == "cublas" ? "dot" : "sum", {{"x", x}, {"a", x}, {"b", x}}};
    const auto run = [&] { kernels.run(call, settings_of(family, "0")); };
    EXPECT_THAT(run, ThrowsMessage<Error>(HasSubstr("simulated failure"))) << family;
  }
}

TEST_F(CudaHost, SurveyNamesWhatIsInTheWay) {
  const auto reason = [] { return cuda::survey_runtime().obstacle.reason; };
  runtime = {.driver_version = 0, .start_status = cudaErrorInsufficientDriver};
  EXPECT_THAT(reason(), HasSubstr("no NVIDIA driver"));
  runtime = {.driver_version = 11040, .start_status = cudaErrorInsufficientDriver};
  EXPECT_THAT(reason(), HasSubstr("the driver supports CUDA 11.4"));
  runtime = {.start_status = cudaErrorNoDevice};
  EXPECT_THAT(reason(), HasSubstr("no device"));
  runtime = {.kernel_status = cudaErrorNoKernelImageForDevice};
  EXPECT_THAT(cuda::survey_runtime().devices.at(0).obstacle.remedy, HasSubstr("ARCHITECTURES=120"));
  runtime = {.capabilities = {37, 120}};
  const cuda::Survey survey = cuda::survey_runtime();
  EXPECT_THAT(survey.devices.at(0).obstacle.reason, HasSubstr("3.7) is too old"));
  EXPECT_FALSE(survey.devices.at(1).obstacle.exists());
}

}  // namespace
}  // namespace samebits::test
