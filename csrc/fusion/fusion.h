// The compiler as a whole: define, then validate, schedule and lower. A pass runs only if the one
// before it found nothing. Errors come out with IDs, for `resolve` to name.
#pragma once

#include <memory>

#include "schedule/schedule.h"
#include "validate/inputs.h"

namespace errbridge::fusion {

struct Scheduled {
  Plan plan;
  std::vector<Mapping> mappings;  // Empty without a target.
  Status unplaced;                // Why it can be checked, but not run.
};

class Fusion {
 public:
  explicit Fusion(FrontEnd& front_end) : definition_{front_end} {}
  Fusion(const Fusion&) = delete;
  Fusion& operator=(const Fusion&) = delete;

  // The value gets the next ID even if it is refused, and whatever follows from it is then let be.
  // The error has no label, since the front end cannot be asked yet.
  Status add(Value value);
  Status add_output(const Returned& output);
  // Ends the definition.
  Status finish();

  const Definition& definition() const { return definition_; }
  const Builder& declared() const { return declared_; }
  // Only once the definition has ended.
  const Inputs& inputs() const { return inputs_.value(); }

  // Every check that needs no inputs. With no target, a schedule is held to what all targets share.
  Status check(const tensor::Target* target, const Schedule* wanted) const;
  // The checks that kernels have to pass, for a call whose inputs `inputs()` has accepted. Those of
  // schedule/device.h remain.
  Result<Scheduled> prepare(const Call& call, const tensor::Target* target,
                            const Schedule* wanted) const;

  Status resolve(const Status& status) const { return declared_.program().resolve(status); }

 private:
  Status check_support(const tensor::Target* target) const;

  Definition definition_;
  Builder declared_{definition_};
  std::optional<Inputs> inputs_;
};

}  // namespace errbridge::fusion
