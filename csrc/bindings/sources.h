// The user's names and lines for a fusion's values, asked of Python once each.
#pragma once

#include <unordered_map>

#include "ir/program.h"
#include "module.h"

namespace errbridge::bindings {

// Its members throw an interrupt that arrives while Python answers, so that no caller can drop it.
// Any other failure leaves the value without a name or a line.
class Sources final : public fusion::FrontEnd {
 public:
  // `sources` is an `errbridge.fusion._sources.Sources`.
  explicit Sources(const py::object& sources)
      : ask_naming_(sources.attr("naming")), ask_places_(sources.attr("places")) {}

  std::string name(fusion::ValueId value) override { return naming(value).usual; }
  std::vector<SourceSpan> places(fusion::ValueId value) override;
  Status resolve(const fusion::Program& program, const Status& status) override;
  // Names several errors. One that is folded into an earlier, equal one becomes a success.
  std::vector<Status> resolve(const fusion::Program& program, std::vector<Status> errors);

 private:
  struct Naming {
    std::string usual{};     // An input keeps a name that only computed values share with it,
    std::string full{};      // except beside one of those, where it is called this.
    std::string position{};  // An input's place in the call, if its label should give that.
    std::int64_t group = 0;  // Equal for the values that one loop made under one name.
  };
  class Annotation;

  const Naming& naming(fusion::ValueId value);
  std::string likeness(const fusion::Program& program, const Status& error);

  py::object ask_naming_, ask_places_;
  // The GIL guards these. Nothing in them changes, so a reference outlasts a call to Python.
  std::unordered_map<fusion::ValueId, Naming> namings_;
  std::unordered_map<fusion::ValueId, std::vector<SourceSpan>> places_;
};

}  // namespace errbridge::bindings
