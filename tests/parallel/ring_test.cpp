#include "parallel/ring.hpp"

#include "ispnmf/error.hpp"
#include "parallel/record_route.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

struct IndexBlock {
  Buffer<Index> values;

  static IndexBlock make_empty_block() { return {}; }
  auto tie_arrays() { return std::tie(values); }
};

IndexBlock make_index_block(Range range) {
  IndexBlock block;
  for (Index j = range.first; j < range.end(); ++j) block.values.push_back(j);
  return block;
}

TEST(Ring, VisitsEveryBlockOnce) {
  const parallel::Partition partition = make_uneven_partition(41);
  IndexBlock local_block = make_index_block(get_local_range(41));
  std::vector<int> visit_counts(get_world().get_size());
  parallel::rotate_blocks(get_world(), local_block, get_world().get_size() - 1,
                          [&](const parallel::RingStep<IndexBlock>& ring_step) {
                            ++visit_counts[ring_step.owner_rank];
                            EXPECT_EQ(ring_step.block.values,
                                      make_index_block(partition.get_block(ring_step.owner_rank)).values);
                          });
  EXPECT_THAT(visit_counts, testing::Each(1));
}

TEST(Ring, ProcessesEveryPairOnceAndReturnsSumsToOwner) {
  constexpr Index kTotalCount = 41;
  const parallel::Partition partition = make_uneven_partition(kTotalCount);
  IndexBlock local_block = make_index_block(get_local_range(kTotalCount));
  std::vector<Index> local_sums(local_block.values.size());
  const MirroredBuffer<Index> returned_sums = parallel::reduce_block_pairs<Index>(
      get_world(), local_block, [&](int owner_rank) { return partition.get_block(owner_rank).count; },
      [&](const parallel::RingStep<IndexBlock>& ring_step, parallel::PairSubset pair_subset,
          MirroredBuffer<Index>& mirrored_sums) {
        Buffer<Index>& sums = mirrored_sums.modify_on_host();
        for (std::size_t a = 0; a < local_block.values.size(); ++a) {
          for (std::size_t b = ring_step.step == 0 ? a + 1 : 0; b < sums.size(); ++b) {
            const Index i = local_block.values[a];
            const Index j = ring_step.block.values[b];
            if (pair_subset != parallel::PairSubset::kAll &&
                ((i + j) % 2 == 0) != (pair_subset == parallel::PairSubset::kFirstHalf))
              continue;
            local_sums[a] += Index{1} << j;
            sums[b] += Index{1} << i;
          }
        }
      });
  for (std::size_t a = 0; a < local_block.values.size(); ++a) {
    EXPECT_EQ(local_sums[a] + returned_sums.read_on_host()[a],
              (Index{1} << kTotalCount) - 1 - (Index{1} << local_block.values[a]));
  }
}

TEST(Exchange, ForwardAndReverseExchangeRoundTrip) {
  std::vector<Index> send_counts(get_world().get_size());
  Buffer<Index> records;
  for (int destination_rank = 0; destination_rank < get_world().get_size(); ++destination_rank) {
    send_counts[destination_rank] = (destination_rank + 2 * get_world().get_rank() + 1) % 3;
    records.insert(records.end(), send_counts[destination_rank],
                   100 * get_world().get_rank() + destination_rank);
  }
  const parallel::RecordExchange exchange(get_world(), send_counts);
  const Buffer<Index> received_records = exchange.send_records(records);
  EXPECT_TRUE(std::ranges::is_sorted(received_records));
  for (const Index record : received_records) EXPECT_EQ(record % 100, get_world().get_rank());
  EXPECT_EQ(exchange.return_replies(received_records), records);
}

TEST(RecordRoute, DirectAndRelayedRecordsReachTheirDestinationsAndReturn) {
  const int process_count = get_world().get_size();
  Buffer<std::int32_t> keys;
  Buffer<Index> records;
  for (Index j = get_local_range(83).first; j < get_local_range(83).end(); ++j) {
    keys.push_back(static_cast<std::int32_t>(j));
    records.insert(records.end(), {j, -j});
  }
  const auto get_destination = [&](std::int32_t key) { return key * key / 3 % process_count; };
  for (const int max_direct_process_count : {1, process_count}) {
    const parallel::RecordRoute route(get_world(), keys, get_destination, max_direct_process_count);
    Buffer<Index> expected_records;
    for (const std::int32_t key : route.get_received_keys()) {
      EXPECT_EQ(get_destination(key), get_world().get_rank());
      expected_records.insert(expected_records.end(), {key, -key});
    }
    EXPECT_EQ(route.send_records(records, 2), expected_records);
    EXPECT_EQ(route.return_replies(expected_records, 2), records);
  }
}

TEST(ErrorPropagation, ErrorPropagatesToAllProcesses) {
  const auto throw_on_last_rank = [] {
    get_world().run_and_propagate_errors([] {
      if (get_world().get_rank() == get_world().get_size() - 1) throw InputError("the cause");
    });
  };
  EXPECT_THAT(throw_on_last_rank, testing::ThrowsMessage<InputError>(testing::StrEq("the cause")));
}

}  // namespace
}  // namespace ispnmf::test
