#include "opal/fabric/ucx_port.h"

namespace sluice {
namespace {

// Every message is sent eagerly, so its data is all here.
template <size_t kPadding>
ucs_status_t on_message(void* receiver, const void* /*header*/, size_t /*header_bytes*/, void* data,
                        size_t bytes, const ucp_am_recv_param_t* /*param*/) {
  const Bytes message{static_cast<const std::byte*>(data), bytes};
  static_cast<Receiver*>(receiver)->receive(message.subspan(std::min(kPadding, bytes)));
  return UCS_OK;
}

void set_handler(ucp_worker_h worker, unsigned id, ucp_am_recv_callback_t callback,
                 Receiver& receiver) {
  ucp_am_handler_param_t handler{};
  handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                       UCP_AM_HANDLER_PARAM_FIELD_ARG | UCP_AM_HANDLER_PARAM_FIELD_FLAGS;
  handler.id = id;
  handler.flags = UCP_AM_FLAG_WHOLE_MSG;
  handler.cb = callback;
  handler.arg = &receiver;
  check_ucx(ucp_worker_set_am_recv_handler(worker, &handler), "setting a message handler");
}

}  // namespace

UcxPort::UcxPort(ucp_context_h context, Receiver& receiver, UcxTerms& terms) : terms_(terms) {
  ucp_worker_params_t params{};
  params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
  // Our calls never overlap, but UCX's own thread sets up incoming connections. It shares a count
  // with emulated atomics, puts and gets, which only this mode makes them lock.
  params.thread_mode = UCS_THREAD_MODE_MULTI;
  ucp_worker_h worker = nullptr;
  check_ucx(ucp_worker_create(context, &params, &worker), "making a UCX worker");
  worker_.reset(worker);

  set_handler(worker, UcxEndpoint::kMessageId, on_message<0>, receiver);
  set_handler(worker, UcxEndpoint::kPaddedMessageId, on_message<UcxEndpoint::kPaddingBytes>,
              receiver);
  check_ucx(ucp_worker_get_efd(worker, &descriptor_), "getting the worker's descriptor");
}

// Closing endpoints one by one would need their peers, which may have left already.
UcxPort::~UcxPort() {
  for (const auto& endpoint : endpoints_) endpoint->disown_calls();
  if (terms_.pinning.lost_requests()) {
    const QuietUcx quiet;
    worker_.reset();
  }
}

// The number of the host's IP addresses, those, and then UCX's own address.
std::vector<std::byte> UcxPort::address() const {
  const std::vector<IpAddress> host = own_ip_addresses();
  std::vector<std::byte> packed(sizeof(uint32_t));
  store(packed.data(), static_cast<uint32_t>(host.size()));
  for (const IpAddress& ip : host) packed.insert(packed.end(), ip.begin(), ip.end());

  ucp_address_t* address = nullptr;
  size_t bytes = 0;
  check_ucx(ucp_worker_get_address(worker_.get(), &address, &bytes), "getting the address");
  const auto* start = reinterpret_cast<const std::byte*>(address);
  packed.insert(packed.end(), start, start + bytes);
  ucp_worker_release_address(worker_.get(), address);
  return packed;
}

Endpoint& UcxPort::connect(Bytes address, bool same_node) {
  UcxEndpoint::Peer peer{address.subspan(sizeof(uint32_t)), {}, same_node};
  peer.host.resize(load<uint32_t>(address.data()));
  for (IpAddress& ip : peer.host) {
    ip = load<IpAddress>(peer.address.data());
    peer.address = peer.address.subspan(sizeof ip);
  }
  return *endpoints_.emplace_back(std::make_unique<UcxEndpoint>(worker_.get(), peer, terms_));
}

}  // namespace sluice
