// Bulk copies, tensor maps, warpgroup products and clusters. tests/validate/live/hopper.toml checks them on a GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/traces/exec/harness.hpp"
#include "traces/case/tensor_map.hpp"
#include "traces/support/format.hpp"

namespace warpcast::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// %r1 points to `tile`, and only thread 0 has %p1. The mbarrier `landed` expects one arrival.
const std::string declared =
    ".shared .align 1024 .b8 tile[4096]; .shared .b64 landed; mov.u32 %r1, tile; setp.eq.u32 %p1, %t, 0;"
    "@%p1 mbarrier.init.shared.b64 [landed], 1;";
const std::string with_tile = declared + "barrier.cluster.arrive; barrier.cluster.wait;";
const std::string await_landing = "W: mbarrier.try_wait.parity.shared.b64 %p2, [landed], 0; @!%p2 bra W;";
const std::string show_tile = "mad.lo.u32 %r2, %t, 4, %r1; ld.shared.b32 %r3, [%r2]; st.global.b32 [%mine], %r3;";
const std::string copy_box = "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes";

std::string expecting(unsigned bytes) {
  return text_of("@%p1 mbarrier.arrive.expect_tx.shared.b64 _, [landed], {};", bytes);
}

// `in` counts its words, and `extra` holds the map.
Scenario mapped(const std::string& body, TensorMap map, std::uint32_t threads, std::uint32_t blocks = 1) {
  Scenario scenario;
  scenario.add(with_tile + body, threads, blocks).cluster = {blocks};
  const auto words = std::bit_cast<std::array<std::uint32_t, 32>>(map.encoded());
  scenario.fill(1, for_each_thread(1 << 14, std::identity{})).fill(2, {words.begin(), words.end()});
  scenario.work.buffers[2].references = {{.index = 1, .starts_tensor_map = true}};
  return scenario;
}

// 100 rows of 64 words.
TensorMap matrix_map(std::uint64_t columns, std::uint64_t rows, unsigned swizzle = 0) {
  return {.rank = 2,
          .element = MapElement::u32,
          .swizzle = swizzle,
          .sizes = {64, 100, 1, 1, 1},
          .box = {columns, rows, 1, 1, 1},
          .strides = {256}};
}

TEST(TensorMaps, KeepEveryFieldInTheirBytes) {
  const TensorMap map{0x7000'1234'5670,
                      5,
                      MapElement::bf16,
                      0,
                      64,
                      256,
                      true,
                      {32, 1ULL << 32, 3, 4, 5},
                      {32, 256, 2, 1, 7},
                      {1, 8, 2, 3, 4},
                      {64, 1ULL << 39, 48, (1ULL << 36) + 16}};
  EXPECT_EQ(map.flaw(), std::nullopt);
  EXPECT_EQ(TensorMap::decoded(map.encoded()), map);
  EXPECT_THAT(matrix_map(64, 8, 128).flaw().value_or(""), HasSubstr("more than its swizzle"));
}

TEST(BulkCopies, ASwizzleMovesPiecesWithinTheirRow) {
  const std::string body =
      expecting(1024) + "@%p1 " + copy_box + " [%r1], [%extra, {32, 2}], [landed];" + await_landing + show_tile;
  EXPECT_EQ(mapped(body, matrix_map(32, 8, 128), 256).outputs(256),
            for_each_thread(256, [](unsigned n) { return (2 + n / 32) * 64 + 32 + (n % 32 ^ n / 32 * 4); }));
}

TEST(BulkCopies, WhatLiesOutsideTheArrayIsZerosAndIsNotRead) {
  const Scenario scenario =
      mapped(expecting(128) + "@%p1 " + copy_box + " [%r1], [%extra, {-4, 98}], [landed];" + await_landing + show_tile,
             matrix_map(8, 4), 32);
  EXPECT_EQ(scenario.outputs(32),
            for_each_thread(32, [](unsigned n) { return n < 16 && n % 8 >= 4 ? (98 + n / 8) * 64 + n % 8 - 4 : 0; }));
  const Traced traced = trace_next(*scenario.workload());
  const std::vector<Access> rows = traced.accesses(0, 0, Space::global, Op::load);
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(std::tuple(rows[0].active, rows[0].stride, rows[0].run), std::tuple(3U, 256, 16U));
  EXPECT_EQ(traced.blocks[0][0].waits.size(), 1U);
}

TEST(BulkCopies, AMulticastLandsInEveryBlockThatItNames) {
  const Scenario scenario =
      mapped(expecting(128) + "setp.eq.u32 %p3, %id, 32; mov.b16 %h1, 3; @%p3 " + copy_box +
                 ".multicast::cluster [%r1], [%extra, {0, 1}], [landed], %h1;" + await_landing + show_tile,
             matrix_map(32, 1), 32, 2);
  EXPECT_EQ(scenario.outputs(64), for_each_thread(64, [](unsigned n) { return 64 + n % 32; }));
  const Traced traced = trace_next(*scenario.workload(), 1, /*backwards=*/true);
  EXPECT_EQ(traced.flattened(), trace_next(*scenario.workload()).flattened());
  ASSERT_EQ(traced.blocks[0][0].waits.size(), 1U);
  EXPECT_EQ(traced.blocks[0][0].waits[0].block, 1U);
}

TEST(BulkCopies, AReductionAddsToMemory) {
  const std::string add = "@%p1 cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%out], [%r1], 64;";
  const Scenario scenario(with_tile + "mad.lo.u32 %r2, %t, 4, %r1; st.shared.b32 [%r2], %t;" + add + add, 32, 3);
  EXPECT_EQ(scenario.outputs(32), for_each_thread(32, [](unsigned n) { return n < 16 ? 6 * n : 0; }));
}

TEST(BulkCopies, FaultsAreNamed) {
  const auto error_of = [](const std::string& copy) { return mapped("@%p1 " + copy, matrix_map(32, 8), 32).error(); };
  const std::string plain = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes ";
  EXPECT_THAT(error_of(plain + "[%r1], [%in], 24, [landed];"), HasSubstr("multiples of 16"));
  EXPECT_THAT(error_of(plain + "[%r1], [%in+1048560], 32, [landed];"), HasSubstr("buffer 'in'"));
  EXPECT_THAT(error_of(copy_box + " [%r1+3968], [%extra, {0, 0}], [landed];"), HasSubstr("takes 1024 bytes"));
  EXPECT_THAT(error_of(copy_box + " [%r1], [%out, {0, 0}], [landed];"), HasSubstr("not valid"));
  EXPECT_THAT(error_of("cp.async.bulk.prefetch.tensor.3d.L2.global.im2col [%extra, {0, 0, 0}], {%h1};"),
              HasSubstr("im2col mode"));
}

TEST(BulkCopies, BytesThatNeverComeAreADeadlock) {
  const std::string body = expecting(2048) + "@%p1 " + copy_box + " [%r1], [%extra, {0, 0}], [landed];" + await_landing;
  EXPECT_THAT(mapped(body, matrix_map(32, 8), 32).error(),
              AllOf(HasSubstr("deadlock: warp 0"), HasSubstr("0 of its 1 arrivals and 1024 bytes")));
}

TEST(TensorMaps, BlocksThatBuildTheirOwnStayIndependent) {
  std::string body = declared +
                     "mad.lo.u32 %r2, %t, 4, %r1; st.shared.b32 [%r2], 0; bar.warp.sync -1;"
                     "@%p1 tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%r1], %in;"
                     "@%p1 tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [%r1], 0, 256;"
                     "mad.lo.u32 %r4, %b, 4, 4;";
  for (const auto& [field, value] : {std::pair("rank", "1"),
                                     {"elemtype", "2"},
                                     {"box_dim", "0, 32"},
                                     {"box_dim", "1, 1"},
                                     {"global_dim", "0, %r4"},
                                     {"global_dim", "1, 9"}})
    body += text_of("@%p1 tensormap.replace.tile.{}.shared::cta.b1024.b32 [%r1], {};", field, value);
  body +=
      "mad.wide.u32 %rd1, %b, 128, %extra; tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu"
      ".sync.aligned [%rd1], [%r1], 128; bar.sync 0;" +
      expecting(128) + "@%p1 " + copy_box + " [%r1], [%rd1, {0, 1}], [landed];" + await_landing + show_tile;
  Scenario scenario(body, 32, 2);
  scenario.fill(1, for_each_thread(256, std::identity{}));
  EXPECT_EQ(scenario.outputs(64),
            for_each_thread(64, [](unsigned n) { return n % 32 < 4 + n / 32 * 4 ? 64 + n % 32 : 0; }));
  const Traced traced = trace_next(*scenario.workload());
  EXPECT_TRUE(traced.concurrent);
  EXPECT_EQ(traced.accesses(1, 0, Space::global, Op::load).at(0).run, 32U);
  EXPECT_FALSE(buffer_uses(scenario.work)[1].steers);
}

// A[m][k] is 1 where k == m % 32, and B[n][k] is 32 n + k, so the sums are B's transpose. Both lie in tiles of 8 rows
// by 16 bytes.
TEST(WarpgroupProducts, ReadTheirMatricesByDescriptor) {
  Words memory(1024);
  const auto set = [&](unsigned start, unsigned row, unsigned k, unsigned value) {
    const unsigned at = start + row / 8 * 256 + k / 16 * 128 + row % 8 * 16 + k % 16;
    memory[at / 4] |= value << at % 4 * 8;
  };
  for (unsigned m = 0; m < 64; ++m) set(0, m, m % 32, 1);
  for (unsigned n = 0; n < 8 * 32; ++n) set(2048, n / 32, n % 32, n);
  const std::string product = "wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {%r4, %r5, %r6, %r7}, 0x1000080000, ";
  Scenario scenario(
      with_tile + expecting(4096) +
          "@%p1 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%r1], [%in], 4096, [landed];" +
          await_landing + product + "0x1000080080, 0;" + product +
          "0x1000080080, 1; mad.wide.u32 %rd1, %t, 16, %out; st.global.v4.b32 [%rd1], {%r4, %r5, %r6, %r7};",
      128);
  EXPECT_EQ(scenario.fill(1, memory).outputs(512), for_each_thread(512, [](unsigned n) {
              const unsigned thread = n / 4, m = thread / 32 * 16 + thread % 32 / 4 + n % 4 / 2 * 8;
              return 2 * (32 * (thread % 4 * 2 + n % 2) + m % 32);
            }));
  EXPECT_THAT(Scenario(with_tile + product + "0x1000080100, 0;", 128).error(), HasSubstr("its matrix B ends at"));
  EXPECT_THAT(Scenario(with_tile + product + "0x1000080080, 0;", 64).error(), HasSubstr("128 threads"));
}

TEST(Clusters, KnowTheirPlaceInTheGrid) {
  Scenario scenario;
  Launch& launch = scenario.add(
      "mov.u32 %r1, %ctaid.y; mad.lo.u32 %r1, %r1, 4, %b; mad.wide.u32 %rd1, %r1, 4, %out; mov.u32 %r2, %clusterid.x;"
      "mov.u32 %r3, %cluster_ctarank; mad.lo.u32 %r2, %r2, 10, %r3; st.global.b32 [%rd1], %r2;",
      1);
  launch.grid = {4, 2};
  launch.cluster = {2, 2};
  EXPECT_EQ(scenario.outputs(8), (Words{0, 1, 10, 11, 2, 3, 12, 13}));
  launch.cluster = {3};
  EXPECT_THAT(scenario.error(), HasSubstr("does not divide"));
}

TEST(Clusters, BlocksReachOneAnothersSharedMemory) {
  const auto reading = [](const std::string& rank) {
    Scenario scenario;
    scenario
        .add(
            with_tile +
                "st.shared.b32 [tile+64], %b; barrier.cluster.arrive; barrier.cluster.wait; cvta.shared.u64 %rd1, tile;"
                "mapa.u64 %rd1, %rd1, " +
                rank + "; ld.b32 %r3, [%rd1+64]; st.global.b32 [%mine], %r3;",
            2, 4)
        .cluster = {2};
    return scenario;
  };
  EXPECT_EQ(reading("%t").outputs(8), (Words{0, 1, 0, 1, 2, 3, 2, 3}));
  const std::vector<Access> loads = trace_next(*reading("%t").workload()).accesses(3, 0, Space::shared, Op::load);
  ASSERT_EQ(loads.size(), 2U);
  EXPECT_EQ(std::tuple(loads[0].ranks, loads[1].ranks, loads[1].active), std::tuple(0, 1, 1U));
  EXPECT_THAT(reading("2").error(), HasSubstr("rank 2 in a cluster of 2"));
}

TEST(Clusters, AnAsynchronousStoreCountsAtTheReceiversMbarrier) {
  Scenario scenario;
  scenario
      .add(with_tile + expecting(128) +
               "xor.b32 %r4, %b, 1; mad.lo.u32 %r5, %t, 4, %r1; mapa.shared::cluster.u32 %r5, %r5, %r4;"
               "mapa.shared::cluster.u32 %r6, landed, %r4; st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 "
               "[%r5], %id, [%r6];" +
               await_landing + show_tile,
           32, 2)
      .cluster = {2};
  EXPECT_EQ(scenario.outputs(64), for_each_thread(64, [](unsigned n) { return n ^ 32; }));
}

TEST(Clusters, ABarrierThatOneWarpSkipsIsADeadlock) {
  Scenario scenario;
  scenario.add("setp.eq.u32 %p1, %b, 0; @%p1 barrier.cluster.arrive; barrier.cluster.wait;", 32, 2).cluster = {2};
  EXPECT_THAT(scenario.error(), HasSubstr("only 1 of 2 warps arrive"));
}

}  // namespace
}  // namespace warpcast::testing
