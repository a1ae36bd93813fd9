// A mesh and its shards, as the Python side passes them.
#pragma once

#include <errbridge/tensor/mesh.h>

#include <utility>

namespace errbridge::bindings {

using MeshAxes = std::vector<std::pair<std::string, int64_t>>;
using Shards = std::vector<std::pair<int, std::string>>;

inline tensor::Mesh to_mesh(const MeshAxes& given) {
  std::vector<tensor::MeshAxis> axes;
  for (const auto& [name, size] : given) axes.push_back({name, size});
  return tensor::Mesh(std::move(axes));
}

inline std::vector<tensor::Shard> to_shards(const Shards& given) {
  std::vector<tensor::Shard> shards;
  for (const auto& [axis, mesh_axis] : given) shards.push_back({axis, mesh_axis});
  return shards;
}

}  // namespace errbridge::bindings
