#pragma once

#include <functional>
#include <list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/array.hpp"
#include "ispnmf/progress.hpp"

namespace ispnmf {

/// A variable of a running computation, which a checkpoint stores and a restart restores.
struct CheckpointVariable {
  std::string name;
  std::function<NumericArray()> get_view;
  std::function<void*(Index row_count, Index column_count)> resize_array;
  std::function<Index()> count_bytes;  ///< unlike `get_view`, transfers nothing from a device
};

class CheckpointScope;

/// Receives the phases and steps of a computation, and tracks its checkpoint variables. This base class
/// ignores all events.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void start_phase(std::string_view /*phase*/) {}

  /// Marks a point from which the computation can resume with its registered variables alone. Collective. May
  /// throw on all processes at once, to stop the computation.
  virtual void report_step(const Progress& /*progress*/) {}

  /// Sets `variable` and returns true if a saved value has its name. Collective.
  virtual bool restore_variable(const CheckpointVariable& /*variable*/) { return false; }

  const std::list<const CheckpointScope*>& get_scopes() const { return scopes_; }

 private:
  friend class CheckpointScope;
  std::list<const CheckpointScope*> scopes_;
};

/// Registers the state of a loop for checkpointing, for the lifetime of this object:
///
///     Index pass = 0;
///     CheckpointScope checkpoint(observer, "svd");
///     checkpoint.register_replicated("pass", pass).register_replicated("basis", basis);  // restores both
///     while (pass < pass_count) { refine_basis(basis); observer.report_step({++pass, pass_count}); }
///
/// The caller registers the loop's result in another scope, and skips the call if that was restored.
class CheckpointScope {
 public:
  enum class Kind {
    kMutable,
    kWriteOnce,  ///< large and constant: stored once, in a separate file, and only after `mark_complete`
  };

  CheckpointScope(Observer& observer, std::string name, Kind kind = Kind::kMutable)
      : observer_(observer), name_(std::move(name)), kind_(kind), is_complete_(kind == Kind::kMutable) {
    observer_.scopes_.push_back(this);
  }
  ~CheckpointScope() { observer_.scopes_.remove(this); }
  CheckpointScope(const CheckpointScope&) = delete;
  CheckpointScope& operator=(const CheckpointScope&) = delete;

  /// Registers a scalar, vector or matrix that is the same on every process. Collective.
  template <class V>
  CheckpointScope& register_replicated(const std::string& name, V& value) {
    return register_variable(name, Distribution::kReplicated, value);
  }

  /// Registers a matrix with one column per local sample. It is not stored while it has no rows. Collective.
  template <class V>
  CheckpointScope& register_partitioned(const std::string& name, V& value) {
    return register_variable(name, Distribution::kPartitionedBySample, value);
  }

  /// Returns true if every currently registered variable was restored from a checkpoint.
  bool is_restored() const { return is_restored_; }
  void mark_complete() { is_complete_ = true; }

  /// Adds the variables that a file of `kind` stores now to `arrays`, by name.
  void collect_arrays(Kind kind, std::map<std::string, NumericArray>& arrays) const {
    if (kind != kind_ || !is_complete_) return;
    for (const CheckpointVariable& variable : variables_) {
      if (const NumericArray array = variable.get_view(); array.column_count > 0)
        arrays[variable.name] = array;
    }
  }

  /// Returns the size of the variables that the files store now.
  Index count_bytes() const {
    Index byte_count = 0;
    for (const CheckpointVariable& variable : variables_) byte_count += variable.count_bytes();
    return is_complete_ ? byte_count : 0;
  }

 private:
  template <class V>
  CheckpointScope& register_variable(const std::string& name, Distribution distribution, V& value) {
    constexpr bool kIsMirrored = requires { value.modify_on_host(); };
    const auto get_host_value = [&value]() -> auto& {
      if constexpr (kIsMirrored) {
        return value.read_on_host();
      } else {
        return value;
      }
    };
    const auto resize_array = [&value](Index row_count, Index column_count) -> void* {
      if constexpr (kIsMirrored) {
        return resize_storage(value.modify_on_host(), row_count, column_count);
      } else {
        return resize_storage(value, row_count, column_count);
      }
    };
    const auto count_value_bytes = [&value]() -> Index {
      if constexpr (kIsMirrored) {
        return value.get_value_count() * sizeof(typename V::Value);
      } else {
        return get_byte_count(view_array(value));
      }
    };
    variables_.push_back({name_ + "/" + name, [=] { return view_array(get_host_value(), distribution); },
                          resize_array, count_value_bytes});
    is_restored_ = observer_.restore_variable(variables_.back()) && is_restored_;
    return *this;
  }

  Observer& observer_;
  std::string name_;
  Kind kind_;
  bool is_complete_;
  bool is_restored_ = true;
  std::vector<CheckpointVariable> variables_;
};

/// Returns views of the variables of `kind` in all scopes of `observer`, by name.
inline std::map<std::string, NumericArray> collect_state(const Observer& observer,
                                                         CheckpointScope::Kind kind) {
  std::map<std::string, NumericArray> arrays;
  for (const CheckpointScope* scope : observer.get_scopes()) scope->collect_arrays(kind, arrays);
  return arrays;
}

}  // namespace ispnmf
