// The first half of `partition`: which kernel computes each node, and which nodes reach memory.
#pragma once

#include "schedule/plan.h"

namespace errbridge::fusion {

struct Place {
  NodeId same = -1;  // The node that has the same elements in the same order, or itself.
  int step = -1;     // The kernel that has it in registers.
  bool per_row = false;
  std::optional<Access> access;  // Where it is in memory, if it is.
  int ready = -1;                // The step after which that memory holds it.
};

struct Task {
  NodeId node;
  bool per_row;
  std::optional<Access> store;  // Without it, the task is to compute the node.
};

struct Group {
  Sizes domain;
  std::vector<bool> reduced;  // For each axis of the domain; empty until a reduction joins.
  std::vector<Task> tasks;
  size_t cost = 0;
  std::optional<Matmul> matmul;
};

struct Placement {
  std::vector<Place> places;  // For each node.
  std::vector<Group> groups;  // One for each step.
};

// Adds the plan's buffers.
Placement place_nodes(Plan& plan);

// Merges the axes that run on from one another. At least one axis is left.
Access collapsed(const Access& access);

}  // namespace errbridge::fusion
