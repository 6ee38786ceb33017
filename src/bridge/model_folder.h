#pragma once

#include "bridge/model.h"

// A bridge's folder holds bridge.json, texture/, and perhaps structure/ and guidance/. docs/models.md has the format.
namespace mcr::bridge {

bool is_bridge(const io::fs::path& folder);

/// bridge.json
struct ModelCard {
  static ModelCard read(const io::fs::path& folder);
  void write(const io::fs::path& folder) const;

  int64_t size = 0;     ///< the side of the pictures that it trained on
  std::string sampler;  ///< its default; empty for the posterior
};

/// A hash of the two networks' files. Guidance is of use only on the networks that it was trained on.
std::string foundation_of(const io::fs::path& texture, const io::fs::path& structure);

/// Refuses two networks that cannot work together. They are known by their configs.
void check_pair(const io::ModelConfig& texture, const io::ModelConfig& structure);

std::shared_ptr<const Network> load_network(const nn::Component& component, const Compute& compute, nn::Role role);

/// With `guided`, the guidance too, if the folder has some for its present networks.
Model load_model(const io::fs::path& folder, const Compute& compute, bool guided);

}  // namespace mcr::bridge
