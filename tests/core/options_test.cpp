#include <charconv>

#include "core/option_table.hpp"
#include "core/random.hpp"
#include "ispnmf/format.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

using enum OptionType;

TEST(FormatValue, KeepsTheNotationOfStoredJobIdentities) {
  const std::vector<std::pair<double, std::string>> cases{{0.0005, "0.0005"},
                                                          {0.0001, "0.0001"},
                                                          {0.00009, "9e-05"},
                                                          {100000, "100000"},
                                                          {1e15, "1000000000000000"},
                                                          {1e16, "1e+16"},
                                                          {-0.5, "-0.5"},
                                                          {0, "0"},
                                                          {1.5, "1.5"},
                                                          {HUGE_VAL, "inf"}};
  for (const auto& [value, expected] : cases) EXPECT_EQ(format_value(value), expected);
  EXPECT_EQ(format_value(0.0001F), "0.0001");
  EXPECT_EQ(format_count(-1234567), "-1,234,567");
  EXPECT_EQ(format_count(-123), "-123");
}

TEST(FormatValue, RandomRealSurvivesFormattingAndParsing) {
  const Random rng(0, RandomStreamId::kGroups);
  const OptionSpec spec{"weight", kReal, "W", {-HUGE_VAL, HUGE_VAL}};
  for (Index i = 0; i < 2000; ++i) {
    const double value = rng.draw_normal(i) * std::pow(10, rng.draw_index(60, i, 1) - 30);
    EXPECT_EQ(parse_option(spec, format_value(value)), Value(value));
  }
}

TEST(ParseOption, ReturnsTheCanonicalValueAndIsIdempotent) {
  const auto expect_value = [](const OptionSpec& spec, const Value& value, const Value& expected) {
    EXPECT_EQ(parse_option(spec, value), expected);
    EXPECT_EQ(parse_option(spec, expected), expected);
    EXPECT_EQ(parse_option(spec, encode_option(spec, expected)), expected);
  };
  expect_value({.name = "a", .type = kInteger, .keywords = {"auto"}}, "AUTO", "auto");
  expect_value({.name = "a", .type = kInteger}, "12", 12);
  expect_value({.name = "a", .type = kReal}, 3, 3.0);
  expect_value({.name = "a", .type = kBoolean}, "Off", 0);
  expect_value({.name = "a", .type = kString}, "Raw/X", "Raw/X");
  expect_value({.name = "a", .type = kDuration}, "1-02:03:04", 93784.0);
  expect_value({.name = "a", .type = kIntegerList}, "7, 1:5:2,3-4", std::vector<Index>{1, 3, 4, 5, 7});
  expect_value({.name = "a", .type = kImageShape}, "4X3", std::vector<Index>{4, 3});
}

TEST(ParseOption, RejectsInvalidValues) {
  const std::vector<std::pair<OptionType, Value>> cases{
      {kKeyword, "x"},         {kInteger, 1.5},       {kInteger, 11},       {kInteger, ""},
      {kReal, "nan"},          {kReal, -1.0},         {kBoolean, 2},        {kDuration, "01:00"},
      {kDuration, "a:b:c"},    {kIntegerList, "5:2"}, {kIntegerList, "1,"}, {kIntegerList, "1:11"},
      {kIntegerList, "1:5:0"}, {kImageShape, "3"},    {kImageShape, "0x3"}};
  for (const auto& [type, value] : cases) {
    EXPECT_THAT(([&] { parse_option({"size", type, "N", {0, 10}}, value); }),
                testing::ThrowsMessage<OptionError>(testing::StartsWith("--size must be")));
  }
}

struct ExampleOptions {
  std::optional<double> weight;
  Index step_count = 5;
  Attributes parameters;
};

TEST(OptionTable, OneDeclarationGivesParsingValidationAndTheStoredForm) {
  const auto table = OptionTable<ExampleOptions>().add_options(
      "Group", {bind_option(&ExampleOptions::weight, {"weight", kReal}),
                bind_option(&ExampleOptions::step_count,
                            {.name = "steps", .type = kInteger, .role = OptionRole::kStopping}),
                bind_parameter<ExampleOptions>({"clip", kReal, "C", {1, 9}})});
  ExampleOptions options = table.parse_options({{"clip", "2"}, {"steps", "7"}});
  EXPECT_EQ(table.encode_options(options, OptionRole::kModel), (Attributes{{"weight", ""}, {"clip", 2.0}}));
  EXPECT_EQ(table.encode_options(options, OptionRole::kStopping), (Attributes{{"steps", 7}}));
  table.validate_options(options);
  for (const Attributes& parameters :
       {Attributes{{"clip", 10.0}}, Attributes{{"clips", 2.0}}, Attributes{{"weight", 2.0}}}) {
    options.parameters = parameters;
    EXPECT_THROW(table.validate_options(options), OptionError);
  }
}

}  // namespace
}  // namespace ispnmf::test
