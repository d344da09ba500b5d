#include "base/yaml.hpp"

#include "unit/checks.hpp"

namespace podgc::test {
namespace {

std::string get_yaml_error(std::string_view text) {
  return get_error_message([&] { return parse_yaml(text, "f"); });
}

TEST(YamlTest, RejectsAmbiguousInputWithLineNumber) {
  EXPECT_EQ(get_yaml_error("a: 1\nb: 2\na: 3"), "f:3: key \"a\" is repeated");
  EXPECT_THAT(get_yaml_error("a:\n\tb: 1"), StartsWith("f:2: YAML does not allow a tab"));
  EXPECT_THAT(get_yaml_error("a:\u00a01\nb: 2"), HasSubstr("has a no-break space"));
  EXPECT_THAT(get_yaml_error("a:\u00a01\nb:\u00a02"), HasSubstr("has a no-break space"));
  EXPECT_THAT(get_yaml_error("```yaml\na: 1\n```"), HasSubstr("Markdown fence"));
  EXPECT_THAT(get_yaml_error("a: 1\n---\na: 2"), StartsWith("f:3: a second YAML document"));
  EXPECT_THAT(get_yaml_error("a: !canary"), HasSubstr("put quotes around"));
  EXPECT_THAT(get_yaml_error("a: *-prod"), HasSubstr("put quotes around"));
  EXPECT_THAT(get_yaml_error("a: caf\xe9\n"), HasSubstr("save the file as UTF-8"));
}

TEST(YamlTest, RejectsInputOverDepthOrSizeLimit) {
  EXPECT_THAT(get_yaml_error(std::string(100'000, '[')), HasSubstr("nested more than 64 deep"));
  std::string billion_laughs = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) billion_laughs += std::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(get_yaml_error(billion_laughs), HasSubstr("more than 250,000 values"));
}

TEST(YamlTest, ResolvesAlias) {
  EXPECT_EQ(parse_yaml("a: &list [1, 2]\nb: *list", "f").find("b")->list()[1].integer(), 2);
}

TEST(YamlTest, MergeKeyPrefersOwnKeysThenFirstMergedMap) {
  EXPECT_EQ(convert_to_json(parse_yaml("{c: 0, <<: [{a: 1, c: 1}, {a: 2, b: 2}]}", "f")),
            R"({"c":0,"a":1,"b":2})");
  EXPECT_EQ(get_yaml_error("a: 1\na: 1"), "f:2: key \"a\" is repeated");
}

}  // namespace
}  // namespace podgc::test
