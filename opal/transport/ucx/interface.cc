#include "opal/transport/ucx/interface.h"

#include "opal/memory/pool.h"

namespace sluice {
namespace {

// Every message is sent eagerly, so its data is all here.
ucs_status_t on_message(void* receiver, const void* /*header*/, size_t /*header_bytes*/, void* data,
                        size_t bytes, const ucp_am_recv_param_t* /*param*/) {
  const Bytes message{static_cast<const std::byte*>(data), bytes};
  static_cast<Receiver*>(receiver)->receive(message);
  return UCS_OK;
}

void set_handler(ucp_worker_h worker, Receiver& receiver) {
  ucp_am_handler_param_t handler{};
  handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                       UCP_AM_HANDLER_PARAM_FIELD_ARG | UCP_AM_HANDLER_PARAM_FIELD_FLAGS;
  handler.id = UcxEndpoint::kMessageId;
  handler.flags = UCP_AM_FLAG_WHOLE_MSG;
  handler.cb = on_message;
  handler.arg = &receiver;
  check_ucx(ucp_worker_set_am_recv_handler(worker, &handler), "setting a message handler");
}

// A UCX that lacks the multi-threaded mode grants a lesser one, and says nothing. The longest
// header is what fits the smallest receive buffer of any transport, beside UCX's own headers.
void note_what_was_granted(ucp_worker_h worker, UcxConfig& config) {
  ucp_worker_attr_t granted{};
  granted.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE | UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER;
  check_ucx(ucp_worker_query(worker, &granted), "asking about the worker");
  if (granted.thread_mode != UCS_THREAD_MODE_MULTI) config.may_emulate = false;
  config.datagram_bytes = std::max<uint64_t>(granted.max_am_header, Pool::kSmallest);
}

}  // namespace

UcxInterface::UcxInterface(Receiver& receiver, UcxConfig& config)
    : config_(config), wakes_(std::ranges::none_of(config.context.resources(), lacks_wakeup)) {
  const DefaultFloatEnvironment environment;
  ucp_worker_params_t params{};
  params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
  params.thread_mode = UCS_THREAD_MODE_MULTI;  // for may_emulate alone: our calls never overlap
  ucp_worker_h worker = nullptr;
  const QuietUcx quiet(QuietUcx::About::kUnusedSettings);
  check_ucx(ucp_worker_create(config.context.handle(), &params, &worker), "making a UCX worker");
  worker_.reset(worker);
  note_what_was_granted(worker, config);

  set_handler(worker, receiver);
  check_ucx(ucp_worker_get_efd(worker, &descriptor_), "getting the worker's descriptor");
}

// Closing endpoints one by one would need their peers, which may have left already.
UcxInterface::~UcxInterface() {
  for (const auto& endpoint : endpoints_) endpoint->disown_calls();
  if (config_.pinning.lost_requests()) {
    const QuietUcx quiet;
    worker_.reset();
  }
}

// A count, so many IP addresses of the host, and UCX's own address.
std::vector<std::byte> UcxInterface::address() const {
  const std::vector<IpAddress> host = own_ip_addresses();
  std::vector<std::byte> packed(sizeof(uint64_t));
  store(packed.data(), uint64_t{host.size()});
  for (const IpAddress& ip : host) packed.insert(packed.end(), ip.begin(), ip.end());

  const DefaultFloatEnvironment environment;
  ucp_address_t* address = nullptr;
  size_t bytes = 0;
  check_ucx(ucp_worker_get_address(worker_.get(), &address, &bytes), "getting the address");
  const auto* start = reinterpret_cast<const std::byte*>(address);
  packed.insert(packed.end(), start, start + bytes);
  ucp_worker_release_address(worker_.get(), address);
  return packed;
}

bool UcxInterface::arm() {
  const DefaultFloatEnvironment environment;
  arming_ = ucp_worker_arm(worker_.get()) != UCS_OK;
  return !arming_;
}

// UCX 1.13 arms an interface that has no endpoint yet from its polls, and can take two empty ones
// for it. It always refuses to arm the worker once before that.
unsigned UcxInterface::progress() {
  const DefaultFloatEnvironment environment;
  config_.context.hooks().cache_is_right();  // before UCX registers new buffers of its own
  const QuietUcx quiet(QuietUcx::About::kFailedConnections);
  unsigned events = ucp_worker_progress(worker_.get());
  if (events == 0 && arming_) [[unlikely]] {
    events = ucp_worker_progress(worker_.get());
    arming_ = events > 0;
  }
  return events;
}

Endpoint& UcxInterface::connect(Bytes address, bool same_host) {
  UcxEndpoint::Peer peer{address.subspan(sizeof(uint64_t)), {}, same_host};
  peer.host.resize(load<uint64_t>(address.data()));
  for (IpAddress& ip : peer.host) {
    ip = load<IpAddress>(peer.address.data());
    peer.address = peer.address.subspan(sizeof ip);
  }
  return *endpoints_.emplace_back(std::make_unique<UcxEndpoint>(worker_.get(), peer, config_));
}

}  // namespace sluice
