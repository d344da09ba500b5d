#include "node/node_cluster.hpp"

#include <gmock/gmock.h>

namespace podgc::test {
namespace {

TEST(NodeClusterTest, RunsImportedImageThatUsesItsServiceAccount) {
  const TempDirectory files;
  create_directories(files / "root/bin");
  copy_file(get_tool_path("kubectl"), files / "root/bin/kubectl");
  // A position-independent build of it needs the loader, though no library.
  create_directories(files / "root/lib64");
  copy_file(Path("/lib64/ld-linux-x86-64.so.2"), files / "root/lib64/ld-linux-x86-64.so.2");
  run_or_throw({get_source_path("tests/node/pack-image"), files / "root", "lab.invalid/kubectl:1",
                files / "image.tar"});

  NodeCluster cluster({.images = {files / "image.tar"}});
  cluster.kubectl({"run", "client", "--image=lab.invalid/kubectl:1", "--restart=Never", "--command", "--",
                   "kubectl", "auth", "whoami"});
  std::string phase;
  cluster.wait_for(
      [&] {
        phase = cluster.kubectl({"get", "pod", "client", "-ojsonpath={.status.phase}"});
        return phase == "Succeeded" || phase == "Failed";
      },
      "the pod to terminate");
  EXPECT_EQ(phase, "Succeeded");
  EXPECT_THAT(cluster.get_pod_log("client"), testing::HasSubstr("system:serviceaccount:default:default"));
}

}  // namespace
}  // namespace podgc::test
