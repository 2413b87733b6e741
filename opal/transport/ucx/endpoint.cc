#include "opal/transport/ucx/endpoint.h"
#include "opal/transport/ucx/version.h"

#include <algorithm>
#include <set>
#include <utility>

namespace sluice {
namespace {

// A zero-copy send is a message and an acknowledgement to itself. Copying less than this is
// cheaper.
constexpr uint64_t kLeastZeroCopy = uint64_t{64} * 1024;

using Rkey = UcxHandle<ucp_rkey, ucp_rkey_destroy>;

Rkey unpack_on(ucp_ep_h handle, Bytes packed) {
  const DefaultFloatEnvironment environment;
  ucp_rkey_h unpacked = nullptr;
  return Rkey(ucp_ep_rkey_unpack(handle, packed.data(), &unpacked) == UCS_OK ? unpacked : nullptr);
}

// An unpacked key serves one UCP endpoint.
struct UcxKey final : RemoteKey {
  std::vector<std::byte> packed;
  Rkey for_copies;
  mutable Rkey for_atomics;
};

// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn): a failed cast is no null key
const UcxKey& key_of(RemoteMemory memory) { return *static_cast<const UcxKey*>(memory.key); }

ucp_rkey_h rkey_of(RemoteMemory memory) { return key_of(memory).for_copies.get(); }

ucp_atomic_op_t atomic_op(OpKind kind) {
  if (kind.action == Action::kCompareSwap) return UCP_ATOMIC_OP_CSWAP;
  switch (kind.op) {
    case Op::kBitAnd: return UCP_ATOMIC_OP_AND;
    case Op::kBitOr: return UCP_ATOMIC_OP_OR;
    case Op::kBitXor: return UCP_ATOMIC_OP_XOR;
    case Op::kReplace: return UCP_ATOMIC_OP_SWAP;
    default: return UCP_ATOMIC_OP_ADD;
  }
}

Outcome outcome_of(bool succeeded) { return succeeded ? Outcome::kDone : Outcome::kFailed; }

}  // namespace

UcxEndpoint::UcxEndpoint(ucp_worker_h worker, const Peer& peer, UcxConfig& config)
    : worker_(worker),
      address_(peer.address.begin(), peer.address.end()),
      link_kind_(peer.same_host ? LinkKind::kSameHost : LinkKind::kMessages),
      link_(peer.host),
      config_(config) {
  // Peer failure handling would silently replace shared memory with TCP.
  handle_ = connect(peer.same_host ? UCP_ERR_HANDLING_MODE_NONE : UCP_ERR_HANDLING_MODE_PEER);
  if (peer.same_host) atomics_handle_ = handle_;
  if (handle_) read_lanes();
}

ucp_ep_h UcxEndpoint::connect(ucp_err_handling_mode_t mode) {
  const DefaultFloatEnvironment environment;
  ucp_ep_params_t params{};
  params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER;
  params.address = reinterpret_cast<const ucp_address_t*>(address_.data());
  params.err_mode = mode;
  params.err_handler.cb = [](void* self, ucp_ep_h /*handle*/, ucs_status_t status) {
    static_cast<UcxEndpoint*>(self)->note_failure(status);
  };
  params.err_handler.arg = this;
  const QuietUcx quiet(QuietUcx::About::kFailedConnections);
  ucp_ep_h handle = nullptr;
  const ucs_status_t created =
      may_connect() ? ucp_ep_create(worker_, &params, &handle) : UCS_ERR_NO_RESOURCE;
  if (created == UCS_OK) return handle;
  note_failure(created);
  return nullptr;
}

void UcxEndpoint::note_failure(ucs_status_t status) {
  status_ = status;
  complaint_ = take_connection_complaint();
}

void UcxEndpoint::read_lanes() {
  const DefaultFloatEnvironment environment;
  const std::set<std::string> names = transports_of(handle_);
  for (const std::string& name : names) {
    transports_ += (transports_.empty() ? "" : ",") + name;
    if (link_kind_ == LinkKind::kMessages && is_rdma_hardware(name)) link_kind_ = LinkKind::kRdma;
  }
  registers_ = std::ranges::any_of(names, is_rdma_adapter);
  if (link_kind_ != LinkKind::kSameHost) {
    longest_whole_message_ = sends_datagrams(names)          ? config_.datagram_bytes.load()
                             : link_kind_ == LinkKind::kRdma ? config_.context.rdma_segment()
                                                             : UINT32_MAX;
  }
  // The other transports would register a payload, which can fail, or else copy it.
  if (config_.zero_copy && std::ranges::all_of(names, is_tcp)) least_zero_copy_ = kLeastZeroCopy;
}

std::string UcxEndpoint::failure() const {
  if (severed_) {
    return text("its host has not answered for ", config_.context.keepalive().count(),
                " s (UCX_KEEPALIVE_INTERVAL)");
  }
  if (status_ == UCS_OK) return "";
  return text("UCX reports: ", ucs_status_string(status_), complaint_.empty() ? "" : "; ",
              complaint_);
}

// The other transports give up by themselves.
void UcxEndpoint::probe() {
  const DefaultFloatEnvironment environment;
  if (link_kind_ == LinkKind::kSameHost || transports_.find("tcp/") == std::string::npos) return;
  if (status_ != UCS_OK || link_.silence() < config_.context.keepalive()) return;
  severed_ = true;
  status_ = UCS_ERR_ENDPOINT_TIMEOUT;
  // Ends the calls that are pending, which would use their buffers again if the link came back.
  ucp_request_param_t params{};
  params.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
  params.flags = UCP_EP_CLOSE_FLAG_FORCE;
  ucs_status_ptr_t closing = ucp_ep_close_nbx(std::exchange(handle_, nullptr), &params);
  if (UCS_PTR_IS_PTR(closing)) ucp_request_free(closing);
}

ucp_request_param_t UcxEndpoint::call_params() {
  ucp_request_param_t params;  // UCX reads only the fields that the mask names
  params.op_attr_mask =
      UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
  params.memory_type = UCS_MEMORY_TYPE_HOST;
  params.user_data = this;
  params.cb.send = [](void* request, ucs_status_t status, void* self) {
    auto call = static_cast<UcxEndpoint*>(self)->pending_.extract(request);
    if (call.empty()) return;
    ucp_request_free(request);
    call.mapped().done->completed(status == UCS_OK);
  };
  return params;
}

Outcome UcxEndpoint::track(ucs_status_ptr_t started, Completion& done,
                           std::unique_ptr<Parts> parts) {
  if (!UCS_PTR_IS_PTR(started)) return outcome_of(started == nullptr);
  pending_.emplace(started, Call{&done, std::move(parts)});
  return Outcome::kPending;
}

// A put or get fails at once, on a sound endpoint, when its local buffer cannot be registered.
Outcome UcxEndpoint::track_copy(ucs_status_ptr_t started, size_t bytes, Completion& done) {
  if (UCS_PTR_IS_ERR(started) && status_ == UCS_OK) {
    config_.pinning.note_unregistered(bytes, UCS_PTR_STATUS(started));
  }
  return track(started, done);
}

void UcxEndpoint::disown_calls() {
  for (const auto& [request, call] : std::exchange(pending_, {})) ucp_request_free(request);
}

Outcome UcxEndpoint::send(const Outgoing& message, Completion& done) {
  constexpr size_t kNeverRegistered = 512;  // UCX copies so short a message by itself
  if (status_ != UCS_OK) return Outcome::kFailed;
  const DefaultFloatEnvironment environment;
  ucp_request_param_t params = call_params();
  params.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
  params.flags = UCP_AM_SEND_FLAG_EAGER;
  const void* data = message.head.data();
  size_t count = message.head.size();
  std::unique_ptr<Parts> parts;
  if (!message.payload.empty()) {
    const auto part = [](Bytes bytes) {
      return ucp_dt_iov_t{const_cast<std::byte*>(bytes.data()), bytes.size()};
    };
    parts = std::make_unique<Parts>(Parts{part(message.head), part(message.payload)});
    data = parts->data();
    count = parts->size();
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    params.datatype = ucp_dt_make_iov();
  } else if (message.registration) {
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
    params.memh = static_cast<const UcxRegistration*>(message.registration)->handle();
  } else if (registers_ && count > kNeverRegistered) {
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    params.datatype = config_.pinning.copied_bytes();
  }
  ucs_status_ptr_t started = ucp_am_send_nbx(handle_, kMessageId, nullptr, 0, data, count, &params);
  return track(started, done, std::move(parts));
}

std::unique_ptr<RemoteKey> UcxEndpoint::unpack(Bytes key, AccessMethod method) {
  if (status_ != UCS_OK || method != AccessMethod::kRdma) return nullptr;
  auto unpacked = std::make_unique<UcxKey>();
  unpacked->packed.assign(key.begin(), key.end());
  unpacked->for_copies = unpack_on(handle_, key);
  return unpacked->for_copies ? std::move(unpacked) : nullptr;
}

bool UcxEndpoint::may_copy(size_t bytes) {
  return status_ == UCS_OK && (link_kind_ == LinkKind::kRdma || config_.may_emulate) &&
         config_.pinning.worth_trying(bytes);
}

Outcome UcxEndpoint::put(Bytes from, RemoteMemory into, Completion& done) {
  if (!may_copy(from.size())) return Outcome::kFailed;
  const DefaultFloatEnvironment environment;
  const ucp_request_param_t params = call_params();
  const QuietUcx quiet;
  return track_copy(
      ucp_put_nbx(handle_, from.data(), from.size(), into.address, rkey_of(into), &params),
      from.size(), done);
}

Outcome UcxEndpoint::get(std::span<std::byte> into, RemoteMemory from, Completion& done) {
  if (!may_copy(into.size())) return Outcome::kFailed;
  const DefaultFloatEnvironment environment;
  const ucp_request_param_t params = call_params();
  const QuietUcx quiet;
  return track_copy(
      ucp_get_nbx(handle_, into.data(), into.size(), from.address, rkey_of(from), &params),
      into.size(), done);
}

Outcome UcxEndpoint::atomic(NativeAtomic& atomic, RemoteMemory cell, Completion& done) {
  if (!atomics_handle_) atomics_handle_ = connect(UCP_ERR_HANDLING_MODE_NONE);
  if (status_ != UCS_OK) return Outcome::kFailed;
  const UcxKey& key = key_of(cell);
  if (!key.for_atomics) key.for_atomics = unpack_on(atomics_handle_, key.packed);
  if (!key.for_atomics) return Outcome::kFailed;
  const DefaultFloatEnvironment environment;
  ucp_request_param_t params = call_params();
  params.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
  params.datatype = ucp_dt_make_contig(packed_bytes(atomic.kind.element));
  params.reply_buffer = &atomic.fetched;
  // For a swap, UCP takes the expected value as the operand and the new one in the reply buffer.
  const bool compares = atomic.kind.action == Action::kCompareSwap;
  if (compares) atomic.fetched = atomic.operand;
  return track(ucp_atomic_op_nbx(atomics_handle_, atomic_op(atomic.kind),
                                 compares ? &atomic.expected : &atomic.operand, 1, cell.address,
                                 key.for_atomics.get(), &params),
               done);
}

Outcome UcxEndpoint::flush(Completion& done) {
  if (status_ != UCS_OK) return Outcome::kFailed;
  const DefaultFloatEnvironment environment;
  const ucp_request_param_t params = call_params();
  return track(ucp_ep_flush_nbx(handle_, &params), done);
}

}  // namespace sluice
