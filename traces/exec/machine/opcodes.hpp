// The one table of machine instructions: where each runs, where it leads, and what it means.
#pragma once

#include <string_view>

#include "traces/record/program.hpp"
#include "traces/sass/listing.hpp"

namespace warpcast::exec::machine {

class Lifter;

enum class Transfer : std::uint8_t {
  onward,
  exchange,     // among lanes, which may have to meet for it
  expect_join,  // BSSY
  join,
  warp_sync,
  barrier,
  branch,
  table,
  call,
  back,
  exit,
};

struct OpcodeRow {
  std::string_view name;
  Unit unit = Unit::alu;
  void (*meaning)(Lifter&) = nullptr;
  std::string_view idle_modifiers;  // those that change neither result nor cost, with a space between them
  Transfer transfer = Transfer::onward;
};

// Null if it is unknown. An instruction of the uniform datapath shares the row of its name without the U.
[[nodiscard]] const OpcodeRow* row_of(const sass::Statement& statement);

// The meanings, by the file that has them.
// integers.cpp
void move_value(Lifter&in), add_three(Lifter&in), add_two(Lifter&in), multiply_integers(Lifter&in),
    scale_and_add(Lifter&in), look_up_bits(Lifter&in), look_up_predicates(Lifter&in), funnel_shift(Lifter&in),
    choose_value(Lifter&in), compare_integers(Lifter&in), integer_extreme(Lifter&in), integer_magnitude(Lifter&in),
    permute_bytes(Lifter&in), extend_field(Lifter&in), make_mask(Lifter&in), count_bits(Lifter&in),
    find_leading_one(Lifter&in), dot_integers(Lifter&in), absolute_difference(Lifter&in), pack_predicates(Lifter&in),
    unpack_predicates(Lifter&in);
// floats.cpp
void float_arithmetic(Lifter&in), half_arithmetic(Lifter&in), float_extreme(Lifter&in), choose_float(Lifter&in),
    compare_floats(Lifter&in), compare_halves(Lifter&in), check_division(Lifter&in), approximate(Lifter&in);
// conversions.cpp
void convert_value(Lifter&in), pack_floats(Lifter&in), pack_integers(Lifter&in);
// banks.cpp
void load_from_bank(Lifter&in), read_special_register(Lifter&in);
// accesses.cpp
void load_memory(Lifter&in), store_memory(Lifter&in), update_memory(Lifter&in), copy_to_shared(Lifter&in),
    move_fragments(Lifter&in), control_cache(Lifter&in), query_space(Lifter&in);
// images.cpp
void fetch_texture(Lifter&in), query_texture(Lifter&in), access_surface_memory(Lifter&in);
// collectives.cpp
void shuffle_lanes(Lifter&in), vote_among_lanes(Lifter&in), match_lanes(Lifter&in), reduce_across_lanes(Lifter&in),
    elect_lane(Lifter&in), to_uniform(Lifter&in), multiply_tiles(Lifter&in), transpose_tile(Lifter&in);
// asynchronous.cpp
void use_mbarrier(Lifter&in), arrive_in_word(Lifter&in), arrive_after_copies(Lifter&in), copy_tensor(Lifter&in),
    copy_in_bulk(Lifter&in), commit_bulk_copies(Lifter&in), control_map_cache(Lifter&in), store_and_announce(Lifter&in),
    multiply_in_group(Lifter&in), order_products(Lifter&in), synchronise_cluster(Lifter&in),
    set_register_count(Lifter&in);
// control.cpp
void do_nothing(Lifter&in), take_branch(Lifter&in), branch_indirectly(Lifter&in), call_function(Lifter&in),
    return_to_caller(Lifter&in), stop_with_trap(Lifter&in), read_program_counter(Lifter&in),
    move_return_counter(Lifter&in), manage_convergence(Lifter&in), synchronise_warp(Lifter&in),
    synchronise_block(Lifter&in), read_barrier_result(Lifter&in), order_memory(Lifter&in), await_counters(Lifter&in),
    sleep_a_while(Lifter&in);

}  // namespace warpcast::exec::machine
