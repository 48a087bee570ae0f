// A GPU as data. models/fields.hpp gives each value's key, range and meaning.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/async_specs.hpp"
#include "models/rule_specs.hpp"
#include "models/timing_specs.hpp"

namespace warpcast {

enum class Origin : std::uint8_t { documented, queried, measured, fitted, inherited, assumed, overridden };

struct Provenance {
  Origin origin = Origin::assumed;
  std::string evidence;
  std::optional<double> uncertainty;  // relative: 0.02 is 2%
};

struct GpuModel {
  std::string name, description, compute_capability;
  bool checked_on_hardware = false;
  std::map<std::string, Provenance> provenance;  // by key
  std::vector<std::string> retired;              // keys of an earlier format that its file gives

  SmSpec sm;
  LaunchSpec launch;
  IssueSpec issue;
  CodeSpec code;
  TensorSpec tensor;
  FeatureSpec has;
  CoalescerSpec coalescer;
  BankSpec banks;
  PathSpec paths;
  TextureLayoutSpec layout;
  SharedSpec shared;
  ConstantSpec constant;
  L1Spec l1;
  TextureSpec texture;
  L2Spec l2;
  DramSpec dram;
  WarpgroupSpec warpgroup;
  PowerSpec power;
  CopyEngineSpec copy;
  ClusterSpec cluster;
  LinkSpec link;
};

}  // namespace warpcast
