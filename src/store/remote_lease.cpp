// The holder keeps its token under a name that expires, and on release leaves it under a second
// name that waiters watch. Checking the token and acting on it are two commands, since servers
// often forbid scripts; the worst that a race between them costs is one more compile.

#include "store/remote_lease.hpp"

#include "store/posix.hpp"

#include <optional>

namespace kiln {
namespace {

class RemoteLease final : public Lease {
 public:
  RemoteLease(Remote remote, const Digest& key)
      : remote_(std::move(remote)),
        holder_name_("kiln:v1:holder:" + key.Hex()),
        released_name_("kiln:v1:released:" + key.Hex()) {}

  ~RemoteLease() override {
    if (!IsStillHeld()) return;
    remote_.Call({"SET", released_name_, token_, "EX", seconds_});
    remote_.Call({"DEL", holder_name_});
  }

  State TryAcquire() override {
    const auto released = remote_.Call({"GET", released_name_});
    if (!released) return State::Unavailable;
    if (!earlier_release_) earlier_release_ = released->text;
    if (!released->text.empty() && released->text != earlier_release_) return State::Released;

    const auto taken = remote_.Call({"SET", holder_name_, token_, "NX", "EX", seconds_});
    if (!taken) return State::Unavailable;
    was_taken_ = taken->kind == RedisReply::Kind::Value;
    if (was_taken_) return State::Held;
    return HasHolder() ? State::Busy : State::Unavailable;
  }

  void Renew() override {
    if (IsStillHeld()) remote_.Call({"EXPIRE", holder_name_, seconds_});
  }

 private:
  bool IsStillHeld() const { return was_taken_ && remote_.Get(holder_name_) == token_; }

  // A broken server may deny the lease for ever, and yet name no holder to wait for.
  bool HasHolder() {
    constexpr int kMaxDenialsWithoutHolder = 5;
    const bool is_named = IsHexName(remote_.Get(holder_name_).value_or(""), token_.size());
    denials_without_holder_ = is_named ? 0 : denials_without_holder_ + 1;
    if (denials_without_holder_ < kMaxDenialsWithoutHolder) return true;
    remote_.Warn("it denies a claim that nobody holds");
    return false;
  }

  Remote remote_;
  std::string holder_name_;
  std::string released_name_;
  std::string token_ = RandomName();
  std::string seconds_ = std::to_string(kLeaseTime.count());
  std::optional<std::string> earlier_release_;
  int denials_without_holder_ = 0;
  bool was_taken_ = false;
};

}  // namespace

std::unique_ptr<Lease> MakeRemoteLease(Remote remote, const Digest& key) {
  return std::make_unique<RemoteLease>(std::move(remote), key);
}

}  // namespace kiln
