#include <gmock/gmock.h>

#include "base/text.hpp"
#include "support/process.hpp"
#include "support/running_agent.hpp"

namespace podgc::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// Runs the completion script in a real shell. The parameter is the shell's name.
class CompletionTest : public testing::TestWithParam<std::string> {
 protected:
  StringList get_completions(const std::string& line) {
    const Path script = files_.write("_podgc", run_or_throw({get_program_path(), "completion", GetParam()}));
    if (GetParam() == "fish")
      return split_lines(run_or_throw(
          {"fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2] | cut -f1", script, line},
          get_shell_options()));
    if (GetParam() == "bash")
      return split_lines(run_or_throw(
          {"bash", "-c",
           R"(. "$0"; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _podgc; printf '%s\n' "${COMPREPLY[@]}")",
           script, line}));
    // Zsh completes only on a terminal. Its tab key finishes the word, and the line is then printed in place
    // of being run.
    const std::string output = run_or_throw({"zsh", "-fc", R"(zmodload zsh/zpty; zpty z zsh -fi
zpty -w z "autoload compinit; compinit -uD; . $0; podgc() { print \"got=\$@[-1]=\" }"
zpty -w z "$1"$'\t'; zpty -r z screen '*got=[-a-z]*=*'; print -r -- ${${screen##*got=}%%=*})",
                                             script, line},
                                            get_shell_options());
    return split_lines(output);
  }

 private:
  [[nodiscard]] ProcessOptions get_shell_options() const {
    return {.environment = {"HOME=" + files_.path().string(), "TERM=dumb"}};
  }

  TempDirectory files_;
};

TEST_P(CompletionTest, CompletesCommandsFlagsAndValues) {
  EXPECT_THAT(get_completions("podgc swe"), ElementsAre("sweep"));
  EXPECT_THAT(get_completions("podgc run --log-f"), Contains(testing::StartsWith("--log-format")));
  EXPECT_THAT(get_completions("podgc sweep --ye"), ElementsAre("--yes"));
  EXPECT_THAT(get_completions("podgc sweep --causes evi"), ElementsAre("evicted"));
  EXPECT_THAT(get_completions("podgc top --by wor"), ElementsAre("workload"));
}

INSTANTIATE_TEST_SUITE_P(Shells, CompletionTest, testing::Values("bash", "zsh", "fish"));

TEST(ManPageTest, RendersWithoutWarningsAndListsCommandsFlagsAndKeys) {
  const TempDirectory files;
  const Result page = run({"groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n",
                           files.write("podgc.1", run_or_throw({get_program_path(), "manual"}))});
  EXPECT_EQ(page.err, "");
  EXPECT_THAT(page.out, AllOf(HasSubstr("podgc explain"), HasSubstr("--older-than DURATION"),
                              HasSubstr("minAge: 1m"), HasSubstr("saveLogs: 0")));
}

}  // namespace
}  // namespace podgc::test
