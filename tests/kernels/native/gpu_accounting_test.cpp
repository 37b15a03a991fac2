// Every machine here is simulated, by a folder that stands in for /.
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "core/error.h"
#include "kernels/cuda/account.h"
#include "kernels/cuda/cublas_search.h"
#include "kernels/cuda/discover.h"

namespace samebits::cuda {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kFirst = "0000:3b:00.0";
constexpr const char* kSecond = "0000:af:00.0";
constexpr const char* kH100 = "0x2330";
constexpr const char* kTitanV = "0x1d81";

Description ran_on(const std::string& address) {
  return {.hardware = {{"device", "cuda"}, {"name", "Simulated"}, {"pci", address}}};
}

class Accounting : public testing::Test {
 protected:
  void SetUp() override {
    std::string folder = testing::TempDir() + "samebits-root-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    root = folder;
    setenv("SAMEBITS_SYSTEM_ROOT", root.c_str(), 1);
    for (const char* name :
         {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}) {
      unsetenv(name);
    }
    write("proc/self/mounts", "udev /dev devtmpfs rw 0 0\ntmpfs /dev/shm tmpfs rw 0 0\n");
  }
  void TearDown() override { fs::remove_all(root); }

  void write(const fs::path& path, const std::string& text = "") const {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }

  void add_pci(const std::string& address, const char* vendor, const char* kind, const char* id,
               const std::string& driver = "") const {
    const fs::path folder = "sys/bus/pci/devices/" + address;
    write(folder / "vendor", vendor);
    write(folder / "class", kind);
    write(folder / "device", id);
    if (!driver.empty()) fs::create_symlink("../../drivers/" + driver, root / folder / "driver");
  }

  void add_working(const std::string& address, const std::string& minor,
                   const char* id = kH100) const {
    add_pci(address, "0x10de", "0x030200", id, "nvidia");
    write("proc/driver/nvidia/gpus/" + address + "/information",
          "Model: \t\t Model " + minor + "\nGPU UUID: \t GPU-" + minor + "abc\nDevice Minor: \t " +
              minor + "\n");
    write("dev/nvidia" + minor);
  }

  void add_pair() const {
    add_working(kFirst, "0");
    add_working(kSecond, "1");
  }

  [[nodiscard]] std::vector<Gpu> untested(const std::vector<Description>& tested = {},
                                          const Machine& machine = read_machine()) const {
    std::vector<Gpu> gpus = account(machine, tested, [&] { return survey; });
    std::erase_if(gpus, [](const Gpu& gpu) { return gpu.tested; });
    return gpus;
  }

  fs::path root;
  Survey survey{.obstacle = {.reason = "built without CUDA", .remedy = "install a toolkit"}};
};

auto gpu_at(const char* address, const char* reason = "", const char* remedy = "") {
  return testing::AllOf(testing::Field(&Gpu::address, address),
                        testing::Field(&Gpu::reason, HasSubstr(reason)),
                        testing::Field(&Gpu::remedy, HasSubstr(remedy)));
}

TEST_F(Accounting, DisplayChipsAndAGpusOtherFunctionsAreNotGpus) {
  add_pci("0000:00:02.0", "0x8086", "0x030000", "0x9a49", "i915");
  add_pci("0000:01:00.0", "0x1a03", "0x030000", "0x2000", "ast");
  add_pci("0000:02:00.0", "0x1002", "0x038000", "0x150e", "amdgpu");
  add_pci("0000:03:00.1", "0x10de", "0x040300", "0x10f2");  // audio
  add_pci("0000:04:00.0", "0x10de", "0x068000", "0x22a3");  // NVSwitch
  add_pci("0000:05:00.4", "0x10de", "0x030200", kH100);
  write("sys/bus/pci/devices/0000:05:00.4/physfn");
  write("dev/nvidia0");  // left behind
  EXPECT_THAT(account_for_gpus({{.hardware = {{"device", "cpu"}}}}), IsEmpty());
  EXPECT_FALSE(hidden_gpus(read_machine()));
}

TEST_F(Accounting, AGpuWithoutItsDriverIsNeverExcused) {
  add_pci(kFirst, "0x10de", "0x030200", kH100);
  add_pci(kSecond, "0x10de", "0x030000", kTitanV, "nouveau");
  write("proc/self/mounts", "tmpfs /dev tmpfs rw 0 0\n");
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  EXPECT_THAT(account_for_gpus({}), ElementsAre(gpu_at(kFirst, "no driver", "install"),
                                                gpu_at(kSecond, "nouveau", "580 or older")));
}

TEST_F(Accounting, AGpuIsTestedIfABackendRanAtItsAddress) {
  add_pair();
  const std::vector<Gpu> gpus = account_for_gpus({ran_on("00000000:3B:00.0"), ran_on(kSecond)});
  EXPECT_THAT(gpus, ElementsAre(Gpu{"Simulated", kFirst, true}, Gpu{"Simulated", kSecond, true}));
  EXPECT_THAT(untested({ran_on(kFirst)}),
              ElementsAre(gpu_at(kSecond, "built without CUDA", "CUDA build of PyTorch")));
  EXPECT_EQ(untested().at(1).name, "Model 1");
}

TEST_F(Accounting, ATitanVNeedsCuda12) {
  add_working(kFirst, "0", kTitanV);
  EXPECT_THAT(untested(), ElementsAre(gpu_at(kFirst, "too old for CUDA 13", "CUDA 12 toolkit")));
}

TEST_F(Accounting, SaysWhetherCudaCouldHaveReachedIt) {
  add_pair();
  survey = {.devices = {{.address = kFirst}}};
  EXPECT_THAT(untested(), ElementsAre(gpu_at(kFirst, "usable"), gpu_at(kSecond, "does not list")));
  write("proc/driver/nvidia/capabilities/gpu1/mig/gi1/access");
  EXPECT_THAT(untested({ran_on(kFirst)}), ElementsAre(gpu_at(kSecond, "MIG", "each instance")));
  setenv("CUDA_VISIBLE_DEVICES", "MIG-1,MIG-2", 1);
  EXPECT_THAT(untested(), ElementsAre(gpu_at(kSecond)));
  EXPECT_THAT(untested({ran_on(kSecond)}), IsEmpty());
}

TEST_F(Accounting, CudaVisibleDevicesExcusesOnlyWhatItHides) {
  add_pair();
  for (const char* none : {"", "-1", "NoDevFiles"}) {
    setenv("CUDA_VISIBLE_DEVICES", none, 1);
    EXPECT_THAT(untested(), IsEmpty()) << none;
  }
  for (const char* second : {"1", "GPU-1a", "1,-1,0"}) {
    setenv("CUDA_VISIBLE_DEVICES", second, 1);
    EXPECT_THAT(untested(), ElementsAre(gpu_at(kSecond))) << second;
  }
  EXPECT_THAT(untested({ran_on(kFirst)}), IsEmpty());  // CUDA's order need not be PCI's
  EXPECT_THAT(discover_cuda_kernels().skips.back().reason, HasSubstr("1 of this machine's 2 GPUs"));
  setenv("CUDA_VISIBLE_DEVICES", "0, 1", 1);
  EXPECT_THAT(untested({ran_on(kFirst)}), ElementsAre(gpu_at(kSecond)));
}

TEST_F(Accounting, AMissingDeviceFileExcusesOnlyInAContainer) {
  add_working(kFirst, "0");
  add_pci(kSecond, "0x10de", "0x030200", kH100, "nvidia");
  EXPECT_THAT(untested({ran_on(kFirst)}), ElementsAre(gpu_at(kSecond)));
  write("proc/self/mounts", "udev /dev devtmpfs rw 0 0\ntmpfs /dev tmpfs rw 0 0\n");
  EXPECT_THAT(untested({ran_on(kFirst)}), IsEmpty());
  EXPECT_THAT(untested(), ElementsAre(gpu_at(kFirst)));
  EXPECT_THAT(hidden_gpus(read_machine()).value().reason, HasSubstr("container"));
}

TEST_F(Accounting, ASchedulersFenceExcusesButFilePermissionsDoNot) {
  add_pair();
  Machine machine = read_machine();
  machine.cards[0].access = Access::fenced;
  machine.cards[1].access = Access::forbidden;
  EXPECT_THAT(untested({}, machine), ElementsAre(gpu_at(kSecond, "may not open", "group")));
}

TEST_F(Accounting, AGpuGivenToAVirtualMachineIsStatedButNotExpected) {
  add_pci(kFirst, "0x10de", "0x030200", kH100, "vfio-pci");
  EXPECT_THAT(untested(), IsEmpty());
  EXPECT_TRUE(hidden_gpus(read_machine()));
  EXPECT_FALSE(expects_cuda(read_machine()));
}

TEST_F(Accounting, AmdAcceleratorsCount) {
  add_pci(kFirst, "0x1002", "0x120000", "0x74a1", "amdgpu");
  add_pci(kSecond, "0x1002", "0x038000", "0x740f", "amdgpu");
  write("dev/kfd");
  EXPECT_THAT(untested({ran_on(kFirst)}), ElementsAre(gpu_at(kSecond, "AMD", "ROCR_VISIBLE")));
  setenv("ROCR_VISIBLE_DEVICES", "0", 1);
  EXPECT_THAT(untested({ran_on(kFirst)}), IsEmpty());
}

TEST_F(Accounting, AGpuOnNoPciBusCounts) {
  write("dev/dxg");
  write("usr/lib/wsl/lib/libcuda.so.1");
  EXPECT_THAT(untested(), ElementsAre(gpu_at("", "built without CUDA")));
  EXPECT_THAT(untested({ran_on(kFirst)}), IsEmpty());
}

TEST_F(Accounting, AMistypedRootIsAnErrorNotAMachineWithoutGpus) {
  setenv("SAMEBITS_SYSTEM_ROOT", (root / "typo").c_str(), 1);
  EXPECT_THROW(account_for_gpus({}), Error);
}

CublasChoice some_cublas(std::size_t /*device*/) { return {.path = "/lib/libcublas.so.12"}; }

TEST(Survey, WithoutCublasOnlyThatFamilyIsSkipped) {
  std::vector<std::size_t> asked;
  const Survey survey{
      .devices = {{.obstacle = {"too old"}}, {.address = kFirst}, {.address = kSecond}}};
  const Discovery discovery = backends_for(survey, [&](std::size_t device) {
    asked.push_back(device);
    return CublasChoice{.obstacle = {"there is none", "get one"}};
  });
  EXPECT_THAT(asked, ElementsAre(1));
  EXPECT_EQ(discovery.skips.back(), (Skip{"cublas", "there is none", "get one"}));
  EXPECT_EQ(discovery.backends.size(), 6U);
  EXPECT_EQ(std::ranges::count(discovery.backends, "cublas", &BackendSpec::family), 0);
}

TEST_F(Accounting, CublasIsTheFirstCandidateThatWorksOnTheDevice) {
  write("worker", R"(#!/bin/sh
    case $2:$3 in
      *good*:1) echo "chatter"; echo "cublas 12.4.5 $2" ;;
      libcublas*) echo "$2: cannot open shared object file" >&2; exit 2 ;;
      *) echo "cuBLAS cannot start" >&2; exit 2 ;;
    esac)");
  fs::permissions(root / "worker", fs::perms::owner_all);
  write("bad/libcublas.so.13");
  write("good one/libcublas.so.12");
  unsetenv("SAMEBITS_CUBLAS");
  const auto choose = [&](const Folders& first, const Folders& last) {
    return choose_cublas(root / "worker", cublas_candidates(first, last), 1);
  };
  const CublasChoice good = choose({root / "bad"}, {root / "good one"});
  EXPECT_EQ(good.path, root / "good one/libcublas.so.12");
  EXPECT_EQ(good.version, "12.4.5");
  EXPECT_THAT(choose({}, {root / "bad"}).obstacle.reason, HasSubstr("cuBLAS cannot start"));
  EXPECT_THAT(choose({root}, {}).obstacle.reason, HasSubstr("neither the tested PyTorch nor"));
}

TEST(Survey, GivesFourFamiliesForEachUsableDevice) {
  const Survey survey{.devices = {{.address = kFirst, .obstacle = {"too old", "use CUDA 12"}},
                                  {.address = kSecond}}};
  EXPECT_EQ(survey_from_text("chatter\n" + to_text(survey)), survey);
  const Discovery discovery = backends_for(survey, some_cublas);
  EXPECT_THAT(discovery.skips, ElementsAre(Skip{"samebits-cuda", "cuda0: too old", "use CUDA 12"}));
  std::vector<std::string> names;
  names.reserve(discovery.backends.size());
  for (const BackendSpec& spec : discovery.backends)
    names.push_back(spec.name + " " + spec.promise);
  EXPECT_THAT(names, ElementsAre("samebits-cuda/cuda1 portable-1", "cub/cuda1 ",
                                 "cuda-atomic/cuda1 ", "cublas/cuda1 "));
}

TEST(Survey, AFailingWorkerIsABrokenSkip) {
  for (const char* program : {"false", "true", "/no/such/worker"}) {
    const Discovery discovery = backends_for(survey_by(program), some_cublas);
    ASSERT_EQ(discovery.skips.size(), 1U) << program;
    EXPECT_TRUE(discovery.skips[0].broken) << program;
    EXPECT_THAT(discovery.skips[0].reason, HasSubstr("the CUDA worker"));
  }
}

}  // namespace
}  // namespace samebits::cuda
