#include "core/random.hpp"

#include <gtest/gtest.h>

namespace ispnmf::test {
namespace {

TEST(Random, MatchesRandom123ReferenceValues) {
  EXPECT_EQ(Random(0, RandomStreamId::kSketch).draw_bits(0), 0x244dcd3d2a95b3c1);
  EXPECT_EQ(Random(12345, RandomStreamId::kCentres).draw_bits(7, Index{1} << 40), 0xaf272f2cfbc1626a);
  EXPECT_DOUBLE_EQ(Random(UINT64_MAX, RandomStreamId::kInitialH).draw_normal(3, 4), 1.7386516045915337);
}

}  // namespace
}  // namespace ispnmf::test
